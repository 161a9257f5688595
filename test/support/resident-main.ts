// resident.ts starts this program. It serves one host command at a time, with that command's variables and folder.
import "./clock.cjs";
import "./quick-rsa.js";
import { createServer } from "node:net";
import { providerService } from "../../src/framework/tfplugin6/service.js";
import { createGrpcServer } from "../../src/plugin/grpc.js";
import { provider } from "../../src/provider/provider.js";

// A host connects once for each plugin that it would have started, so each connection gets a provider of its own.
const server = createServer((socket) => {
  const methods = providerService(provider);
  createGrpcServer(methods)(socket);
  // Stopping ends the provider's requests and token renewals, as the end of its process would.
  socket.on("close", () => methods["/tfplugin6.Provider/StopProvider"](new Uint8Array()));
});

process.on("disconnect", () => process.exit());
server.listen(process.argv[2], () => {
  process.on("message", ({ cwd, env }) => {
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, env);
    process.chdir(cwd);
    process.send("ready");
  });
});
