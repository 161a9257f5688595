import type { Call, Close } from "../../framework/definitions.js";
import { deliveryOf, saveAdvisory } from "../../managed/advisory.js";
import type { ManagedSecret } from "../../managed/secret.js";
import { revisionOf } from "../../secrets/fingerprint.js";
import { readEach } from "../../stores/bulk.js";
import { causeOf } from "../../stores/errors.js";
import type { Ledger } from "./ledger.js";
import { warn } from "./messages.js";

// Many providers save a failed update as done, so the next plan is empty although the consumer lacks the value. Hosts
// skip closing an ephemeral resource when a consumer of it has failed. So a version that this run hands out is marked in
// the store while it is open, and a refresh that finds the mark has it sent again. Hosts do not promise this, so it is
// used only to send again, and never to publish.
//
// An ephemeral resource cannot tell a plan from an apply, so only a run that changes the secret's resource can watch it.
// -target or an interrupt can leave the consumers to a later run. So a secret that has had consumers is marked ahead,
// when it gets its version, which makes that later run change the resource too.

/** The revision that sends a version again follows from the last, because apply plans again and must come to the same. */
export const nextRevision = ({ id, revision }: { id: string | null; revision: number | null }) =>
  revisionOf(`${revision} ${id}`);

/** A version may have been sent again under another revision, which its consumers now hold. So a refresh keeps that. */
export const refreshedRevision = (
  prior: { fingerprint: string | null; revision: number | null },
  fresh: { fingerprint: string; revision: number },
) => (fresh.fingerprint === prior.fingerprint && prior.revision) || fresh.revision;

interface Delivery {
  id: string;
  createdAt: string;
  secret: ManagedSecret;
  isStaged: boolean;
  opened: number;
  isMarked: boolean;
}

/** One run's new versions. A plan has none, and so never writes a mark. */
export class Deliveries {
  readonly #byId = new Map<string, Delivery>();

  constructor(readonly ledger: Ledger) {}

  /** This run has written or adopted this version, or is sending it again. */
  expect(secret: ManagedSecret, isStaged: boolean, { id, createdAt }: Pick<Delivery, "id" | "createdAt">): void {
    this.#byId.set(id, { id, createdAt, secret, isStaged, opened: 0, isMarked: false });
  }

  /** Marks an expected version before any block has opened it. The caller must have the secret's turn in the ledger. */
  async markAhead(id: string, call: Call): Promise<void> {
    const delivery = this.#byId.get(id);
    if (delivery) await setMark(delivery, true, call);
  }

  /** A version and its published copy share one mark, so it stays until the consumers of both have succeeded. */
  expectCopy(id: string, copyId: string): void {
    const delivery = this.#byId.get(id);
    if (delivery) this.#byId.set(copyId, delivery);
  }

  /** Marks those of the versions that are new. The result clears each mark that no other open block still needs. */
  async open(ids: Set<string>, call: Call): Promise<Close | undefined> {
    const opened = [...ids].flatMap((id) => this.#byId.get(id) ?? []);
    if (opened.length === 0) return undefined;
    await this.#count(opened, 1, call);
    return (closing) => this.#count(opened, -1, closing);
  }

  async #count(deliveries: Delivery[], step: 1 | -1, call: Call): Promise<void> {
    await readEach(deliveries, (delivery) =>
      this.ledger.inTurn(delivery.secret.name, () => {
        delivery.opened += step;
        return setMark(delivery, delivery.opened > 0, call);
      }),
    );
  }
}

async function setMark(delivery: Delivery, isMarked: boolean, call: Call): Promise<void> {
  const { id, createdAt, secret, isStaged } = delivery;
  if (delivery.isMarked === isMarked) return;
  // A write that fails may have landed all the same, so a mark counts as set and is cleared later.
  delivery.isMarked = isMarked;
  await saveAdvisory(secret, isStaged, { delivery: isMarked ? deliveryOf(id) : { done: createdAt } }).catch(
    (error: unknown) =>
      warn({ is: isMarked ? "delivery-unmarked" : "delivery-uncleared", cause: causeOf(error) }, secret.place, call),
  );
}
