import type { Provider } from "../framework/definitions.js";
import { configure } from "./configure.js";
import { explain } from "./explain.js";
import { certificateResource } from "./managing/certificate.js";
import { genericResource } from "./managing/generic.js";
import { rsaResource, sshResource } from "./managing/keys.js";
import { passwordResource, userResource } from "./managing/passwords.js";
import { permissionResource } from "./managing/permission.js";
import { secretDataSources, secretEphemeralResources } from "./reading/secret-readers.js";
import { versionsDataSource } from "./reading/versions.js";
import type { Session } from "./session.js";
import { settingsSchema } from "./settings.js";

export const provider: Provider<Session, typeof settingsSchema> = {
  name: "credhub",
  description:
    "Reads, generates and rotates versioned secrets in CredHub and Vault, and keeps only their fingerprints in state.",
  schema: settingsSchema,
  configure,
  explain,
  dataSources: [...secretDataSources, versionsDataSource],
  ephemeralResources: secretEphemeralResources,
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
