import { join } from "node:path";

export const root = join(import.meta.dirname, "..");
export const toolsFolder = join(root, ".tools");
export const toolsBin = join(toolsFolder, "bin");
export const cliPath = join(root, "dist", "cli", "credhub-tf.cjs");
