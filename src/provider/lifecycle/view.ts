import { readHeld, withStaging } from "../../stores/staging/view.js";
import type { Session } from "../session.js";

/** How a resource sees its secret depends on these arguments, and on the version that it holds, if any. */
export interface Viewpoint {
  name: string;
  staged: boolean | null;
  id?: string | null;
}

/** A staged resource gets its own view of the store, so the life cycle need not know where a version is kept. */
export function viewedBy<Call extends Session>(viewpoint: Viewpoint, call: Call): Call {
  const { connection } = call;
  if (!connection || !viewpoint.staged) return call;
  const { store, readOnce } = connection;
  const isOwn = (name: string) => store.rules.nameKey(name) === store.rules.nameKey(viewpoint.name);
  return {
    ...call,
    connection: {
      ...connection,
      store: withStaging(store, viewpoint),
      readOnce: (name) => (isOwn(name) ? readHeld({ ...store, read: readOnce }, viewpoint) : readOnce(name)),
    },
  };
}
