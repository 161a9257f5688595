import { addAdopt } from "./commands/adopt.js";
import { addBridge } from "./commands/bridge.js";
import { addDevServer } from "./commands/dev-server.js";
import { addDoctor } from "./commands/doctor.js";
import { addEncryptionConfig } from "./commands/encryption-config.js";
import { addExec } from "./commands/exec.js";
import { addInstall } from "./commands/install.js";
import { addKey } from "./commands/key.js";
import { addKeyProvider } from "./commands/key-provider.js";
import { addPins } from "./commands/pins.js";
import { addPromote } from "./commands/promote.js";
import { addPurge } from "./commands/purge.js";
import { addRelease } from "./commands/release.js";
import { addRestore } from "./commands/restore.js";
import { addRevoke } from "./commands/revoke.js";
import { addRollback } from "./commands/rollback.js";
import { addRotate } from "./commands/rotate.js";
import { addRotateCa } from "./commands/rotate-ca.js";
import { addScan } from "./commands/scan.js";
import { addState } from "./commands/state.js";
import { addStatus } from "./commands/status.js";
import { addTerragruntAuth } from "./commands/terragrunt-auth.js";

/** The commands are listed in the order in which --help shows them. */
export const commands = [
  addInstall,
  addBridge,
  addDevServer,
  addDoctor,
  addStatus,
  addPins,
  addRotate,
  addRollback,
  addRevoke,
  addPromote,
  addRotateCa,
  addRestore,
  addPurge,
  addRelease,
  addScan,
  addAdopt,
  addKey,
  addKeyProvider,
  addState,
  addEncryptionConfig,
  addExec,
  addTerragruntAuth,
];
