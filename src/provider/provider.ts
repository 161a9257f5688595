import type { Provider } from "../framework/definitions.js";
import { givenCredhubArguments } from "../stores/arguments.js";
import { configure } from "./configure.js";
import { explain } from "./explain.js";
import { certificateResource } from "./managing/certificate.js";
import { genericResource } from "./managing/generic.js";
import { rsaResource, sshResource } from "./managing/keys.js";
import { passwordResource, userResource } from "./managing/passwords.js";
import { permissionResource } from "./managing/permission.js";
import { bulkDataSource, bulkEphemeralResource } from "./reading/bulk.js";
import { identityDataSource } from "./reading/identity.js";
import { secretDataSources, secretEphemeralResources } from "./reading/secret-readers.js";
import { versionsDataSource } from "./reading/versions.js";
import type { Session } from "./session.js";
import { settingsSchema } from "./settings.js";

export const provider: Provider<Session, typeof settingsSchema> = {
  name: "credhub",
  description:
    "Reads, generates and rotates versioned secrets in CredHub and Vault, and keeps only their fingerprints in state.",
  schema: settingsSchema,
  validate(config, report) {
    for (const name of config.vault ? givenCredhubArguments(config) : []) {
      report.error(
        "Two stores configured",
        `${name} is for CredHub. Remove it or move it into the vault block. To use both stores, declare a second provider with an alias.`,
        [name],
      );
    }
  },
  configure,
  explain,
  dataSources: [...secretDataSources, bulkDataSource, versionsDataSource, identityDataSource],
  ephemeralResources: [...secretEphemeralResources, bulkEphemeralResource],
  resources: [
    passwordResource,
    userResource,
    rsaResource,
    sshResource,
    certificateResource,
    genericResource,
    permissionResource,
  ],
};
