import { DiagnosticError } from "../../framework/diagnostics.js";
import { attribute, type Config } from "../../framework/schema.js";
import { mapValues } from "../../framework/values.js";
import { revisionOf, templateFingerprint } from "../../secrets/fingerprint.js";
import { TemplateError, type TemplateFormat, templateFormats, templateLimits } from "../../secrets/template/outline.js";
import { defineReader } from "../define.js";
import { toDynamic } from "../dynamic-json.js";
import { type Claim, claim } from "../lifecycle/claims.js";
import { connected, type Session } from "../session.js";
import { versionSchema } from "../version-attributes.js";
import { requireNormalised } from "./kinds.js";
import { requirePinned } from "./pinning.js";
import { findSecrets, type Lookup, lookupById, lookupByName } from "./template-secrets.js";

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
    // An empty variable must not stand for the root.
    { check: (path) => (path.trim() === "" ? 'A path is empty. For the root, write "/".' : undefined) },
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

async function fill({ template, format }: Config<typeof templateSchema>, lookup: Lookup) {
  const { parseTemplate, placeholdersOf } = await import("../../secrets/template/parse.js");
  const { renderTemplate, unfillable } = await import("../../secrets/template/render.js");
  try {
    const outline = await parseTemplate(template, format ?? "text");
    const placeholders = placeholdersOf(outline);
    const { secrets, absences } = await findSecrets(
      placeholders.map(({ name }) => name),
      lookup,
    );
    const faults = [...absences, ...unfillable(outline, secrets)];
    if (faults.length === 0) return { secrets, placeholders, rendered: renderTemplate(outline, secrets) };
    throw new DiagnosticError(
      "Cannot fill the template",
      [
        ...faults.map((fault) => `- ${fault}`),
        "",
        "Correct these placeholders, or check that each secret exists and that this identity may read it. " +
          "A dot starts a key, so put quotes around a name or key that holds one.",
      ].join("\n"),
      ["template"],
    );
  } catch (error) {
    throw error instanceof TemplateError ? new DiagnosticError("Invalid template", error.message, ["template"]) : error;
  }
}

function claimAll({ secrets, placeholders }: Awaited<ReturnType<typeof fill>>, wanted: Claim, session: Session): void {
  for (const { name, keys } of placeholders) claim(secrets.get(name)?.name ?? name, wanted, session, keys.slice(0, 1));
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
        "Changes when one of the secrets, the template or the format does, and reveals nothing about the secrets.",
      )
      .computed(),
    revision: versionSchema.revision,
  },

  async read(config, call) {
    const connection = connected(call);
    // The rendered text is dropped. Rendering it here makes a wrong key fail the plan, and not the apply.
    const filled = await fill(config, lookupByName(pathsOf(config), connection));
    claimAll(filled, "isReadByDataSource", call);
    for (const version of filled.secrets.values()) requirePinned(version);
    const versions = Object.fromEntries(filled.secrets);
    const fingerprints = mapValues(versions, (version) => connection.fingerprint(version));
    const fingerprint = templateFingerprint(config.format ?? "text", config.template, fingerprints);
    return {
      ids: mapValues(versions, ({ id }) => id),
      names: mapValues(versions, ({ name }) => name),
      fingerprint,
      revision: revisionOf(fingerprint),
    };
  },
});

export const templateEphemeralResource = defineReader({
  name: "credhub_template",
  description:
    "Fills a template with secrets without saving the result. " +
    "Set `cred_ids` from the data source, so that apply uses the versions that the plan showed.",
  schema: {
    ...templateSchema,
    cred_ids: attribute.stringMap(
      "A version id for every name in the template, such as the data source's `ids`. " +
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
    const filled = await fill(config, lookup);
    if (!cred_ids) claimAll(filled, "isReadByEphemeral", call);
    const rendered = filled.rendered.reveal();
    if (rendered !== rendered.normalize("NFC"))
      for (const { name, value } of filled.secrets.values()) requireNormalised(name, toDynamic(value.reveal()));
    return { rendered };
  },
});
