import type { Call } from "../../framework/definitions.js";
import { DiagnosticError, type Diagnostics } from "../../framework/diagnostics.js";
import { decodeJson } from "../../framework/json-codec.js";
import { attribute, type Config, type Pending } from "../../framework/schema.js";
import { Dynamic, mapValues } from "../../framework/values.js";
import { type JsonObject, stringifyJson } from "../../secrets/json.js";
import { defineReader } from "../define.js";
import type { Session } from "../session.js";

/** An argument is saved in state and plans, so the address must not hold a password, or an HTTP server's token. */
function checkAddress(address: string): string | undefined {
  if (address.trim() === "") return "It is empty. Give a file's path or a URL.";
  if (!/:\/\/[^/]*:.*@|password\s*=|^\s*https?:(\/\/[^/]*@|.*\?)/is.test(address)) return undefined;
  return (
    "It holds a password, or a user or a query for an HTTP server, and would be saved in state. " +
    "Use PGPASSWORD, the AWS variables, or STATE_TF_HTTP_USERNAME and STATE_TF_HTTP_PASSWORD."
  );
}

const choiceSchema = {
  address: attribute
    .string(
      "The other state, as `exec --state` takes it: a file, or an `https://`, `s3://` or `postgres://` URL. " +
        "It may not hold a password.",
      { check: checkAddress },
    )
    .required(),
  workspace: attribute.string(
    "The other state's workspace, in S3 or PostgreSQL. Default `default`, whichever workspace reads it.",
  ),
  key_name: attribute.string(
    "The secret that holds the other state's key. " +
      "It is read as the `STATE_` identity if there is one, and otherwise as the provider.",
  ),
  transit_key: attribute.string("A Vault transit key instead, as `MOUNT/KEY`."),
};
type Choice = Config<typeof choiceSchema>;

function validate({ key_name, transit_key }: Pending<Choice>, report: Diagnostics): void {
  if (typeof key_name === "string" && typeof transit_key === "string")
    report.error("Two state keys", "Set either key_name or transit_key.", ["transit_key"]);
}

const readState = async (choice: Choice, call: Call & Session) =>
  (await import("./other-state.js")).readOtherState(choice, call);

/** Each output keeps the type that the other state records for it. */
function asObject(outputs: Record<string, JsonObject>): Dynamic {
  const type = ["object", mapValues(outputs, (output) => output.type ?? null)];
  const value = mapValues(outputs, (output) => output.value ?? null);
  const decoded = decodeJson("dynamic", Buffer.from(stringifyJson({ type, value })));
  if (decoded instanceof Dynamic) return decoded;
  throw new Error("A dynamic value was decoded as another kind.");
}

export const stateOutputsDataSource = defineReader({
  name: "credhub_state_outputs",
  description:
    "Reads the outputs of an encrypted state, which Terraform's `terraform_remote_state` cannot. " +
    "Sensitive outputs are left out: the ephemeral resource delivers them.",
  schema: {
    ...choiceSchema,
    outputs: attribute
      .dynamic("The outputs that are not sensitive. They are saved in this state and its plans.")
      .computed(),
    sensitive_names: attribute.stringList("The names of the outputs that were left out.").computed(),
    serial: attribute.integer("Rises whenever the other state changes, so it can drive a `_wo_version`.").computed(),
    lineage: attribute.string("The other state's lineage.").computed(),
  },
  validate,

  async read(config, call) {
    const { outputs, serial, lineage } = await readState(config, call);
    const open = Object.fromEntries(Object.entries(outputs).filter(([, { sensitive }]) => sensitive === false));
    const sensitive_names = Object.keys(outputs).filter((name) => !Object.hasOwn(open, name));
    return { outputs: asObject(open), sensitive_names: sensitive_names.sort(), serial, lineage };
  },
});

export const stateOutputsEphemeralResource = defineReader({
  name: "credhub_state_outputs",
  description: "Delivers every output of an encrypted state, the sensitive ones too, without saving them.",
  schema: {
    ...choiceSchema,
    serial: attribute.integer(
      "The data source's `serial`. With it, apply fails if the other state has changed since the plan.",
    ),
    outputs: attribute.dynamic("All the outputs.").computed().sensitive(),
  },
  validate,

  async read(config, call) {
    const { outputs, serial } = await readState(config, call);
    if (config.serial === null || config.serial === serial) return { outputs: asObject(outputs) };
    throw new DiagnosticError(
      "The other state has changed",
      `Its serial is ${serial}, and the plan saw ${config.serial}. Plan again.`,
      ["serial"],
    );
  },
});
