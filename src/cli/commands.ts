import { addDevServer } from "./dev-server.js";
import { addDoctor } from "./doctor.js";
import { addEncryptionConfig } from "./encryption-config.js";
import { addExec } from "./exec.js";
import { addInstall } from "./install.js";
import { addKey } from "./key.js";
import { addKeyProvider } from "./key-provider.js";
import { addPurge } from "./purge.js";
import { addRestore } from "./restore.js";
import { addRotate } from "./rotate.js";
import { addRotateCa } from "./rotate-ca.js";
import { addScan } from "./scan.js";
import { addState } from "./state.js";
import { addStatus } from "./status.js";
import { addTerragruntAuth } from "./terragrunt-auth.js";

/** In the order of --help. */
export const commands = [
  addInstall,
  addDevServer,
  addDoctor,
  addStatus,
  addRotate,
  addRotateCa,
  addRestore,
  addPurge,
  addScan,
  addKey,
  addKeyProvider,
  addState,
  addEncryptionConfig,
  addExec,
  addTerragruntAuth,
];
