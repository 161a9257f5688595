import { readHeld, withStaging } from "../../stores/staging/view.js";
import type { Session } from "../session.js";

/** The arguments that decide how a resource sees its secret, and the version that it holds, if any. */
export interface Viewpoint {
  name: string;
  staged: boolean | null;
  id?: string | null;
}

/** Gives a call the store as one resource sees it. The life cycle then need not know where a version is kept. */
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
