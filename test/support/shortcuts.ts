// Importing this file spares this process the costly work that its tests are not about.
import { takesShortcuts } from "./process.js";

if (takesShortcuts) await Promise.all([import("./quick-rsa.js"), import("./no-public-roots.cjs")]);
