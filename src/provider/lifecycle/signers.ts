import type { Place } from "../../managed/secret.js";
import type { Connection, Session } from "../session.js";
import type { PrivateNotes } from "./notes.js";

// A leaf is reissued in the apply that gives its CA a new version. Hosts refresh a leaf after they have planned the CA
// that it refers to, so the leaf's refresh notes what the CA's plan said. Apply plans again from those same notes, and
// so agrees with the plan in any order.
//
// A leaf with a literal `ca` has no such order, so it waits for a CA that is under way. It cannot wait for long: it
// takes up one of the host's few workers, which the CA may be queueing for. A leaf that goes ahead stays trusted, and
// the next apply reissues it.

const waits = { forPlan: 500, forReplacementPlan: 50, forStart: 500, forWrite: 60_000 };

/** Something that happens once. Everyone who waits equally long for it shares one deadline. */
class Event {
  hasHappened = false;
  readonly #waits = new Map<number, { over: Promise<void>; end(): void }>();

  happen(): void {
    this.hasHappened = true;
    for (const { end } of this.#waits.values()) end();
  }

  async within(milliseconds: number): Promise<void> {
    if (this.hasHappened) return;
    let wait = this.#waits.get(milliseconds);
    if (!wait) {
      let end = () => {};
      const over = new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, milliseconds);
        end = () => resolve(clearTimeout(timer));
      });
      wait = { over, end };
      this.#waits.set(milliseconds, wait);
    }
    await wait.over;
  }
}

/** What one run knows of a secret that could be a CA. */
interface Signer {
  isInState?: boolean;
  planned: Event;
  /** A plan has said that the secret gets a new version, which may be a staged one. */
  rewritten: Event;
  /** The host applies a change right after planning it again, so a leaf can wait for this one to end. */
  isBeingPublished?: boolean;
  applied: Event;
}

const signersByRun = new WeakMap<Connection, Map<string, Signer>>();

function signerAt(name: string, { connection }: Session): Signer {
  const fresh = () => ({ planned: new Event(), rewritten: new Event(), applied: new Event() });
  if (!connection) return fresh();
  const signers = signersByRun.get(connection) ?? new Map<string, Signer>();
  const key = connection.store.rules.nameKey(name);
  const signer = signers.get(key) ?? fresh();
  signersByRun.set(connection, signers.set(key, signer));
  return signer;
}

/** The name of the CA in a certificate's arguments, if it has one and that is known. */
export const signerIn = (values: object) => ("ca" in values && typeof values.ca === "string" && values.ca) || undefined;

export function noteRefresh({ name, type }: { name: string; type: string | null }, call: Session): void {
  if (type === "certificate") signerAt(name, call).isInState = true;
}

export function notePlanned(
  { name, owned }: Place,
  call: Session,
  { writes, isStaged }: { writes: boolean; isStaged?: unknown },
): void {
  const signer = signerAt(name, call);
  if (writes && !owned) signer.rewritten.happen();
  if (writes && !owned && !isStaged) signer.isBeingPublished = true;
  signer.planned.happen();
}

export const noteApplied = ({ name }: Place, call: Session) => signerAt(name, call).applied.happen();

export async function isToBeRewritten(ca: string, call: Session): Promise<boolean> {
  const { isInState, planned, rewritten } = signerAt(ca, call);
  if (isInState && !planned.hasHappened) {
    await planned.within(waits.forPlan);
    // Under -replace, a plan that changes nothing is followed by one that creates the CA again.
    await rewritten.within(waits.forReplacementPlan);
  }
  return rewritten.hasHappened;
}

/** Applies a change after that of its CA, and ahead of those of its leaves. */
export async function inSigningOrder<T>(
  config: { name: string; staged: boolean | null },
  { signerIsChanging }: PrivateNotes,
  call: Session,
  apply: () => Promise<T>,
): Promise<T> {
  const ca = signerIn(config);
  const signer = ca ? signerAt(ca, call) : undefined;
  if (signer && signer !== signerAt(config.name, call)) {
    if (signerIsChanging) await signer.applied.within(waits.forStart);
    if (signer.isBeingPublished) await signer.applied.within(waits.forWrite);
  }
  return apply().finally(() => config.staged || noteApplied(config, call));
}
