import { DiagnosticError } from "../../framework/diagnostics.js";
import { attribute, type Config } from "../../framework/schema.js";
import { mapValues } from "../../framework/values.js";
import { canonicalJson } from "../../secrets/canonical.js";
import { revisionOf, templateFingerprint } from "../../secrets/fingerprint.js";
import { isJsonObject, type Json, stringifyJson } from "../../secrets/json.js";
import { sealedHintPieces } from "../../secrets/sealed-hint.js";
import { TemplateError, type TemplateFormat, templateFormats, templateLimits } from "../../secrets/template/outline.js";
import { defineReader } from "../define.js";
import { toDynamic, toJson } from "../dynamic-json.js";
import { type Claim, claim } from "../lifecycle/claims.js";
import { connected, type Session } from "../session.js";
import { versionSchema } from "../version-attributes.js";
import { checkNotEmpty } from "./choose.js";
import { requireNormalised } from "./kinds.js";
import { findSecrets, type Lookup, lookupById, lookupByName, pinUsedKeys } from "./template-secrets.js";

const templateSchema = {
  template: attribute
    .string(
      `Text with placeholders such as \`((name))\` and \`((name.key))\`: up to ${templateLimits.bytes / 2 ** 20} ` +
        `MiB and ${templateLimits.placeholders} placeholders. See [Templates](../guides/templates.md).`,
    )
    .required(),
  paths: attribute.stringList(
    `Up to ${templateLimits.paths} folders in which to look, in order, for a name that has no leading slash. ` +
      "If unset, such a name starts at the root.",
    { check: checkNotEmpty },
  ),
  vars: attribute.dynamic(
    "A map of plain values by name, of any type. They come before secrets of the same name. " +
      "The data source saves them in state, so give no secret here.",
  ),
  format: attribute.string<TemplateFormat>(
    "`text` (default) inserts each value as it is. " +
      "`json` and `yaml` place it as a value of the document, with its type.",
    { oneOf: templateFormats },
  ),
};

function pathsOf({ paths }: Config<typeof templateSchema>): string[] {
  if ((paths?.length ?? 0) <= templateLimits.paths) return paths ?? [];
  throw new DiagnosticError("Invalid paths", `Give at most ${templateLimits.paths} paths.`, ["paths"]);
}

function varsOf({ vars }: Config<typeof templateSchema>): Map<string, Json> {
  const given = toJson(vars) ?? {};
  const invalid = (detail: string) => new DiagnosticError("Invalid vars", detail, ["vars"]);
  if (!isJsonObject(given)) throw invalid('Give a map, such as { domain = "example.com" } or yamldecode(file(...)).');
  const text = stringifyJson(given);
  if (sealedHintPieces.some((piece) => text.includes(piece)))
    throw invalid("It holds a data source's sealed secret. Remove it, and name that secret in the template.");
  return new Map(Object.entries(given));
}

const advice =
  "Correct these placeholders, or check that each secret exists and that this identity may read it. " +
  "A dot starts a key, so put quotes around a name or key that holds one. " +
  "Give a value that is no secret in vars. To keep ((text)) as it is, write ((!!text)).";

// The modules are imported on first use, so that a run without a template does not load them.
const loadValues = () => import("../../secrets/template/values.js");

async function fill(config: Config<typeof templateSchema>, lookup: Lookup, { moreAdvice = "", isDryRun = false }) {
  const { parseTemplate, placeholdersOf } = await import("../../secrets/template/parse.js");
  const { renderTemplate, unfillable } = await import("../../secrets/template/render.js");
  const vars = varsOf(config);
  try {
    const outline = await parseTemplate(config.template, config.format ?? "text");
    const placeholders = placeholdersOf(outline);
    const names = placeholders.map(({ name }) => name).filter((name) => !vars.has(name));
    const { secrets, absences } = await findSecrets(names, lookup);
    const sources = { secrets, vars, isDryRun };
    const faults = [...absences, ...unfillable(outline, sources)];
    if (faults.length === 0) return { ...sources, placeholders, rendered: renderTemplate(outline, sources) };
    const lines = [...faults.map((fault) => `- ${fault}`), "", advice + (absences.length > 0 ? moreAdvice : "")];
    throw new DiagnosticError("Cannot fill the template", lines.join("\n"), ["template"]);
  } catch (error) {
    throw error instanceof TemplateError ? new DiagnosticError("Invalid template", error.message, ["template"]) : error;
  }
}

type Filled = Awaited<ReturnType<typeof fill>>;

async function claimAll({ secrets, placeholders }: Filled, wanted: Claim, session: Session): Promise<void> {
  const { keyReadBy } = await loadValues();
  for (const placeholder of placeholders) {
    const version = secrets.get(placeholder.name);
    const key = version && keyReadBy(placeholder, version);
    if (version) claim(version.name, wanted, session, key === undefined ? [] : [key]);
  }
}

/** Lists the plain values that the template uses, by placeholder. No secret's name has brackets, so none can clash. */
async function usedVars(filled: Filled): Promise<Record<string, string>> {
  const { valueFor } = await loadValues();
  const used = filled.placeholders.filter(({ name }) => filled.vars.has(name));
  return Object.fromEntries(used.map((each) => [each.written, canonicalJson(valueFor(each, filled) ?? null)]));
}

export const templateDataSource = defineReader({
  name: "credhub_template",
  description:
    "Finds the versions of the secrets that a template names, and checks that they fill it. " +
    "It saves the template but no values; the ephemeral resource of the same name delivers the result.",
  schema: {
    ...templateSchema,
    ids: attribute
      .stringMap(
        "Each secret's version id, by its name in the template. Pass it to the ephemeral resource's `cred_ids`.",
      )
      .computed(),
    names: attribute.stringMap("Each secret's full name, by its name in the template.").computed(),
    fingerprint: attribute
      .string(
        "Changes with the template, the format, and the secrets, keys and `vars` that the template uses. " +
          "It reveals nothing about the secrets.",
      )
      .computed(),
    revision: versionSchema.revision,
  },

  async read(config, call) {
    const connection = connected(call);
    // The rendered text is dropped. Rendering it here makes a wrong key fail the plan, and not the apply.
    const filled = await fill(config, lookupByName(pathsOf(config), connection), { isDryRun: true });
    await claimAll(filled, "isReadByDataSource", call);
    const pins = await pinUsedKeys(filled.secrets, filled.placeholders, connection);
    const members = { ...mapValues(pins, ({ fingerprint }) => fingerprint), ...(await usedVars(filled)) };
    const fingerprint = templateFingerprint(config.format ?? "text", config.template, members);
    return {
      ids: mapValues(pins, ({ id }) => id),
      names: mapValues(Object.fromEntries(filled.secrets), ({ name }) => name),
      fingerprint,
      revision: revisionOf(fingerprint),
    };
  },
});

const createdInThisRun =
  " If this run creates a secret, set cred_ids from a data source that depends on it: " +
  "Terraform opens an ephemeral resource during the plan, whatever it depends on.";

export const templateEphemeralResource = defineReader({
  name: "credhub_template",
  description:
    "Fills a template with secrets without saving the result. " +
    "Set `cred_ids` from the data source, so that apply uses the versions that the plan showed.",
  schema: {
    ...templateSchema,
    cred_ids: attribute.stringMap(
      "A version id for every secret in the template, such as the data source's `ids`. " +
        "If unset, current versions are read.",
    ),
    rendered: attribute
      .string(`The filled template, up to ${templateLimits.renderedBytes / 2 ** 20} MiB.`)
      .computed()
      .sensitive(),
  },

  async read(config, call) {
    const connection = connected(call);
    const { cred_ids } = config;
    const paths = pathsOf(config);
    const lookup = cred_ids ? lookupById(cred_ids, paths, connection) : lookupByName(paths, connection);
    const filled = await fill(config, lookup, { moreAdvice: cred_ids ? "" : createdInThisRun });
    if (!cred_ids) await claimAll(filled, "isReadByEphemeral", call);
    const rendered = filled.rendered.reveal();
    if (rendered !== rendered.normalize("NFC"))
      for (const { name, value } of filled.secrets.values()) requireNormalised(name, toDynamic(value.reveal()));
    return { rendered };
  },
});
