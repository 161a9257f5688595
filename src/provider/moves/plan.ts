import type { Call, Plan } from "../../framework/definitions.js";
import { isKnown, type Pending, type Schema } from "../../framework/schema.js";
import { mapValues, unknown } from "../../framework/values.js";
import type { Credential } from "../../secrets/credential.js";
import { publicParts } from "../../secrets/public-parts.js";
import { checkAndHoldName, requireUnreservedName } from "../lifecycle/plan.js";
import { renderCreation } from "../lifecycle/render.js";
import type { ManagedConfig } from "../lifecycle/schema.js";
import type { Session } from "../session.js";
import { ignoredArgument, warnOfCopy, warnOfOutdatedState } from "./messages.js";
import { type Destination, type Move, survey } from "./observe.js";
import type { MovableSchema } from "./schema.js";

type Computed = NonNullable<Plan<MovableSchema>["computed"]>;

/** A move is planned as an update, since a creation that failed would leave the value in no state. */
export async function planMove(
  move: Move,
  schema: Schema,
  config: Pending<ManagedConfig>,
  call: Call & Session,
): Promise<Computed> {
  const { kind, origin } = move;
  const required = Object.entries(config).filter(([name]) => schema[name]?.mode === "required");
  const [ignored] = required.find(([, value]) => value === null) ?? [];
  if (ignored) throw ignoredArgument(ignored);
  requireUnreservedName(config);
  checkAndHoldName(kind, config, call);

  const computed: Computed = {
    ...mapValues(schema, () => unknown),
    ...renderCreation(config),
    rotation_reason: `moved from ${origin.type}`,
    moved_from: null,
  };
  // The cast is sound because the required arguments are the name, and the type or username where there is one.
  const destination = Object.fromEntries(required) as Pending<Destination>;
  if (!call.connection || !isKnown<Destination>(destination)) return computed;

  const { store } = call.connection;
  const { decision, credential } = await survey(move, destination, store);
  if (decision.do === "write" && credential) {
    store.rules.requireStorable?.(destination.name, credential);
    if (origin.name) warnOfCopy(origin.name, destination.name, call.report);
  }
  if (decision.do === "adopt" && decision.isOutdated) warnOfOutdatedState(origin, destination.name, call.report);
  return { ...computed, ...(credential && publicAttributesOf(move, credential)) };
}

/** An unknown public key would make the plan replace whatever holds that key, although it does not change. */
function publicAttributesOf({ kind }: Move, credential: Credential) {
  const parts = publicParts(credential);
  return mapValues(kind.publicAttributes ?? {}, (part) => parts[part]);
}
