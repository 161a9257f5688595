// The build turns an imported WebAssembly file into its bytes. This hook does the same for sources that a test loads.
import { register } from "node:module";

const hooks = `
export function load(url, context, next) {
  if (!url.endsWith(".wasm")) return next(url, context);
  const source = 'import { readFileSync } from "node:fs"; export default readFileSync(new URL(import.meta.url));';
  return { format: "module", source, shortCircuit: true };
}`;
register(`data:text/javascript,${encodeURIComponent(hooks)}`);
