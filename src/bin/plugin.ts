import { providerService } from "../framework/tfplugin6/service.js";
import { defaultSource } from "../hosts/install/provider-source.js";
import { startedByHost } from "../plugin/handshake.js";
import { serve, serveForDebugging } from "../plugin/serve.js";
import { provider } from "../provider/provider.js";

async function main([flag, source = defaultSource]: string[]): Promise<void> {
  if (flag === "--debug" || flag === "-debug") {
    const reattach = await serveForDebugging(providerService(provider), source);
    console.error(
      "Serving without TLS until Ctrl-C. The store's variables are read from this process. In another shell:",
    );
    console.log(`export TF_REATTACH_PROVIDERS='${reattach.replaceAll("'", "\\u0027")}'`);
  } else if (startedByHost()) {
    await serve(providerService(provider));
  } else {
    throw new Error(
      "This is a plugin that Terraform and OpenTofu start themselves. " +
        'Run "credhub-tf install" to make it available to them, or pass --debug [SOURCE] to attach a debugger.',
    );
  }
}

main(process.argv.slice(2)).catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
