export const heapFlags = ["--semi-space-growth-factor=1", "--heap-growing-percent=30"];

// V8 rejects every code cache once a flag has changed, so the flags wait until the code of an ordinary run has loaded.
const callsBeforeLimit = 100;

let calls = 0;

/**
 * Each call leaves only garbage, yet in a long run of calls V8 would take the steady flow of it as a reason to grow the
 * heap several times over. The flags only slow that growth: they set no ceiling.
 */
export function limitHeapGrowthWhenBusy(): void {
  if (++calls !== callsBeforeLimit) return;
  process.getBuiltinModule("node:v8").setFlagsFromString(heapFlags.join(" "));
}
