import type { Provider } from "../framework/definitions.js";
import { givenCredhubArguments } from "../stores/arguments.js";
import { rollbackAction } from "./actions/rollback.js";
import { rotateAction } from "./actions/rotate.js";
import { configure } from "./configure.js";
import { listersOf } from "./discovery/listers.js";
import { explain } from "./explain.js";
import { bulkDataSource, bulkEphemeralResource } from "./readers/bulk.js";
import { identityDataSource } from "./readers/identity.js";
import { trackingDelivery } from "./readers/pinning.js";
import { secretDataSources, secretEphemeralResources } from "./readers/secret-readers.js";
import { stateOutputsDataSource, stateOutputsEphemeralResource } from "./readers/state-outputs.js";
import { templateDataSource, templateEphemeralResource } from "./readers/template.js";
import { versionsDataSource } from "./readers/versions.js";
import { certificateResource } from "./resources/certificate.js";
import { genericResource } from "./resources/generic.js";
import { rsaResource, sshResource } from "./resources/keys.js";
import { passwordResource, userResource } from "./resources/passwords.js";
import { permissionResource } from "./resources/permission.js";
import { placeholderResource } from "./resources/placeholder.js";
import { promotionResource } from "./resources/promotion.js";
import type { Session } from "./session.js";
import { settingsSchema } from "./settings.js";

const secretResources = [
  passwordResource,
  userResource,
  rsaResource,
  sshResource,
  certificateResource,
  genericResource,
];

export const provider: Provider<Session, typeof settingsSchema> = {
  name: "credhub",
  description:
    "Reads, generates and rotates versioned secrets in CredHub and Vault, and keeps only their fingerprints in state.",
  schema: settingsSchema,
  validate(config, report) {
    for (const name of config.vault ? givenCredhubArguments(config) : []) {
      report.error(
        "Two stores configured",
        `${name} is for CredHub. Remove it or move it into the vault block. ` +
          "To use both stores, declare a second provider with an alias.",
        [name],
      );
    }
  },
  configure,
  explain,
  dataSources: [
    ...secretDataSources,
    bulkDataSource,
    templateDataSource,
    versionsDataSource,
    identityDataSource,
    stateOutputsDataSource,
  ],
  ephemeralResources: [
    ...[...secretEphemeralResources, bulkEphemeralResource, templateEphemeralResource].map(trackingDelivery),
    stateOutputsEphemeralResource,
  ],
  resources: [...secretResources, placeholderResource, promotionResource, permissionResource],
  listResources: listersOf(secretResources.map(({ kind }) => kind)),
  actions: [rotateAction, rollbackAction],
};
