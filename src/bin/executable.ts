// The release executable is both programs, so that `install` can copy it.
import { basename } from "node:path";
import { pluginName } from "../hosts/install/names.js";

// Where a script's path would be, Node repeats the command as typed, which means nothing in another folder.
process.argv[1] = process.execPath;

// The name decides, not the host's cookie: a CLI that another provider starts inherits that too.
void (basename(process.execPath).startsWith(pluginName) ? import("./plugin.js") : import("./credhub-tf.js"));
