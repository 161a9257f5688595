// A program that preloads this file takes the platform for Windows, where an ordinary user may not make a link.
Object.defineProperty(process, "platform", { value: "win32" });
require("node:fs").symlinkSync = () => {
  throw Object.assign(new Error("operation not permitted"), { code: "EPERM" });
};
