import type { Call, Close } from "../../framework/definitions.js";
import { deliveryOf, saveAdvisory } from "../../managed/advisory.js";
import type { ManagedSecret } from "../../managed/secret.js";
import { readEach } from "../../stores/bulk.js";
import { causeOf } from "../../stores/errors.js";
import type { Ledger } from "./ledger.js";
import { warn } from "./messages.js";

// Many providers save a failed update as done, so the next plan is empty although the consumer lacks the value. Hosts
// skip closing an ephemeral resource when a consumer of it has failed. So a version that this run hands out is marked in
// the store while it is open, and a refresh that finds the mark has it sent again. Hosts do not promise this, so it is
// used only to send again, and never to publish.

interface Delivery {
  secret: ManagedSecret;
  isStaged: boolean;
  opened: number;
}

/** One run's new versions. A plan has none, and so never writes a mark. */
export class Deliveries {
  readonly #byId = new Map<string, Delivery>();

  constructor(readonly ledger: Ledger) {}

  /** This run has written or adopted the version with this id, or is sending it again. */
  expect(secret: ManagedSecret, isStaged: boolean, id: string): void {
    this.#byId.set(id, { secret, isStaged, opened: 0 });
  }

  /** Marks those of the versions that are new. The result clears each mark that no other open block still needs. */
  async open(ids: Set<string>, call: Call): Promise<Close | undefined> {
    const opened = [...ids].filter((id) => this.#byId.has(id));
    if (opened.length === 0) return undefined;
    await this.#count(opened, 1, call);
    return (closing) => this.#count(opened, -1, closing);
  }

  async #count(ids: string[], step: 1 | -1, call: Call): Promise<void> {
    await readEach(ids, async (id) => {
      const delivery = this.#byId.get(id);
      if (!delivery) return;
      const { secret, isStaged } = delivery;
      await this.ledger
        .inTurn(secret.name, async () => {
          const wasOpen = delivery.opened > 0;
          delivery.opened += step;
          if (wasOpen !== delivery.opened > 0)
            await saveAdvisory(secret, isStaged, { delivery: wasOpen ? undefined : deliveryOf(id) });
        })
        .catch((error: unknown) =>
          warn(
            { is: step > 0 ? "delivery-unmarked" : "delivery-uncleared", cause: causeOf(error) },
            secret.place,
            call,
          ),
        );
    });
  }
}
