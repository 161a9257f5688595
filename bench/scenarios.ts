import { type Form, releaseNodeVersion } from "./forms.js";

export interface Side {
  hcl: string;
  form?: Form;
  /** If this is set, the configuration is applied once before measuring. */
  needsState?: boolean;
  /** If these arguments are given, tofu runs under `credhub-tf exec` with them. */
  exec?: string[];
}

export interface Scenario {
  name: string;
  pairs: number;
  ours: Side;
  theirs: Side;
  /** The target is met if our time divided by theirs is at most this. */
  target?: number;
  /** If this is set, an apply from empty state is timed instead of a plan. */
  creates?: boolean;
  /** The floor gives the host the same work with its built-in provider, which needs no process and no network. */
  floor?: Side;
  /** The default is 30. */
  roundTripMilliseconds?: number;
}

/** The scenarios read these folders, each of which holds the given number of secrets. */
export const folders = { hundreds: 200, small: 1000, thousands: 2000, large: 10_000 };

/** Each side's folder holds this file, which is the least that a built-in data source can read. */
export const emptyState = { file: "empty.json", text: '{ "version": 4, "serial": 1, "lineage": "empty" }' };

const credhub = (hcl: string, needsState = false): Side => ({
  hcl: `terraform {
  required_providers {
    credhub = { source = "terraform.local/local/credhub" }
  }
}
variable "run" { default = "0" }
${hcl}`,
  needsState,
});

const peer = (hcl: string, needsState = false): Side => ({
  hcl: `terraform {
  required_providers {
    vault = { source = "registry.terraform.io/hashicorp/vault" }
  }
}
provider "vault" { skip_child_token = true }
variable "run" { default = "0" }
${hcl}`,
  needsState,
});

const block = (header: string, count: number, ...lines: string[]) =>
  `${header} "it" {\n count = ${count}\n ${lines.join("\n ")}\n}\n`;
const ourReads = (count: number) => block('data "credhub_value"', count, 'name = "/secret/large/${count.index}"');
const peerReads = (count: number, mode = "data", ...more: string[]) =>
  block(`${mode} "vault_kv_secret_v2"`, count, 'mount = "secret"', 'name = "large/${count.index}"', ...more);
const builtInReads = (count: number): Side => ({
  hcl: block('data "terraform_remote_state"', count, 'backend = "local"', `config = { path = "${emptyState.file}" }`),
});
const reads = (name: string, count: number, pairs: number): Scenario => ({
  name,
  pairs,
  ours: credhub(ourReads(count)),
  theirs: peer(peerReads(count)),
  floor: builtInReads(count),
});
const againstScript = (name: string, form: Form, pairs: number, count = 1): Scenario => ({
  name: `${name}, against the script`,
  pairs,
  ...(form !== "script with extra roots" && { target: 1.1 }),
  ours: { ...credhub(ourReads(count)), form },
  theirs: credhub(ourReads(count)),
});
const bulk = (folder: keyof typeof folders) => credhub(`data "credhub_secrets" "it" { path = "/secret/${folder}" }`);

/** This is the form that examples/many-secrets teaches. As on the peer's side, nothing consumes the values. */
const recipe = (folder: keyof typeof folders) =>
  credhub(`data "credhub_secrets" "it" { path = "/secret/${folder}" }
ephemeral "credhub_secrets" "it" { cred_ids = data.credhub_secrets.it.ids }
locals {
  values    = ephemeral.credhub_secrets.it.values
  revisions = { for name, secret in data.credhub_secrets.it.secrets : name => secret.revision }
}`);
const recipeAgainstPeer = (name: string, folder: keyof typeof folders, pairs: number, target: number): Scenario => ({
  name,
  pairs,
  target,
  ours: recipe(folder),
  theirs: peer(peerReads(folders[folder])),
});

const writes = (folder: string, needsState: boolean) => ({
  ours: credhub(
    block(
      'resource "credhub_generic"',
      200,
      `name = "/secret/ours-${folder}-\${var.run}/\${count.index}"`,
      'type = "value"',
      'data_value_wo = "x"',
    ),
    needsState,
  ),
  theirs: peer(
    block(
      'resource "vault_kv_secret_v2"',
      200,
      'mount = "secret"',
      `name = "theirs-${folder}-\${var.run}/\${count.index}"`,
      'data_json_wo = jsonencode({ value = "x" })',
      "data_json_wo_version = 1",
    ),
    needsState,
  ),
  floor: {
    hcl: `variable "run" { default = "0" }\n${block('resource "terraform_data"', 200, 'input = "x"')}`,
    needsState,
  },
});

const unencrypted: Side = { needsState: true, hcl: 'resource "terraform_data" "it" {}' };

const encrypted = (type: string, settings: string): Side => ({
  needsState: true,
  hcl: `terraform {
  encryption {
    key_provider "${type}" "it" { ${settings} }
    method "aes_gcm" "it" { keys = key_provider.${type}.it }
    state { method = method.aes_gcm.it }
    plan { method = method.aes_gcm.it }
  }
}
${unencrypted.hcl}`,
});

const pbkdf2 = encrypted("pbkdf2", 'passphrase = "a made-up passphrase for the benchmark"');

export const keyName = "/secret/state-key";

export const scenarios = (cliPath: string): Scenario[] => [
  { ...reads("1 secret", 1, 31), target: 1 },
  { ...reads("200 data sources", 200, 11), target: 1 },
  { ...reads("200 data sources on loopback", 200, 7), roundTripMilliseconds: 0 },
  { ...reads("2,000 data sources", 2000, 3), target: 1 },
  {
    name: "1,000 in bulk",
    pairs: 7,
    target: 0.3,
    ours: bulk("small"),
    theirs: peer(peerReads(folders.small)),
    floor: builtInReads(1),
  },
  recipeAgainstPeer("200 pinned and delivered by the recipe", "hundreds", 11, 0.6),
  recipeAgainstPeer("2,000 pinned and delivered by the recipe", "thousands", 3, 0.35),
  {
    name: "2,000 by the recipe, against our 200",
    pairs: 3,
    target: 11,
    ours: recipe("thousands"),
    theirs: recipe("hundreds"),
  },
  {
    name: "200 data sources with ephemerals",
    pairs: 3,
    ours: credhub(
      ourReads(200) + block('ephemeral "credhub_value"', 200, "cred_id = data.credhub_value.it[count.index].id"),
    ),
    theirs: peer(
      peerReads(200) + peerReads(200, "ephemeral", "version = data.vault_kv_secret_v2.it[count.index].version"),
    ),
  },
  { name: "create 200 write-only", pairs: 5, target: 0.7, creates: true, ...writes("created", false) },
  { name: "refresh 200 write-only", pairs: 7, target: 0.8, ...writes("refreshed", true) },
  {
    name: "encrypted state, against pbkdf2",
    pairs: 3,
    ours: encrypted("external", `command = ${JSON.stringify([cliPath, "key-provider", "--name", keyName])}`),
    theirs: pbkdf2,
    floor: unencrypted,
  },
  {
    name: "encrypted state under exec, against pbkdf2",
    pairs: 7,
    target: 0.15,
    ours: { ...unencrypted, exec: ["--name", keyName] },
    theirs: pbkdf2,
    floor: unencrypted,
  },
  { name: "10,000 in bulk, against our 1,000", pairs: 3, target: 11, ours: bulk("large"), theirs: bulk("small") },
  againstScript(`1 secret, release executable with Node ${releaseNodeVersion}`, "executable", 21),
  againstScript(`2,000 data sources, release executable with Node ${releaseNodeVersion}`, "executable", 3, 2000),
  againstScript(`1 secret, official Node ${releaseNodeVersion}`, "script on release Node", 21),
  againstScript("1 secret, conda-forge's Node 24", "script on conda Node", 7),
  againstScript("1 secret, NODE_EXTRA_CA_CERTS set", "script with extra roots", 7),
];
