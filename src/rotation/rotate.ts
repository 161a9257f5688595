import { certificateOf } from "../secrets/inspection.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import type { Store } from "../stores/store.js";

/** Writes a new generated version of a secret. A CA that signs other certificates, or is mid-rotation, is refused. */
export async function rotateSecret(store: Store, name: string) {
  const before = await store.read(name);
  const isAuthority = certificateOf(before)?.ca === true;
  const signsOthers =
    isAuthority &&
    (await store.authorities?.list())?.some(
      (entry) => entry.name === before.name && entry.signs.some((child) => child !== entry.name),
    );
  if (signsOthers || before.transitional) {
    throw new UserError(
      `${quoted(before.name)} is a CA that is in use, ` +
        'and replacing it at a stroke would break trust in its certificates. Use "credhub-tf rotate-ca".',
    );
  }
  return { before, after: await store.generator.regenerate(name), isAuthority };
}
