// Importing this file ends at once every pause that the stores make between requests. Only a test file that reaches no
// real server may do so.
import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers/promises";

timers.setTimeout = (_milliseconds, value, options) => timers.setImmediate(value, options);
syncBuiltinESMExports();
