import type { Applied, Call, Plan } from "../../framework/definitions.js";
import { isKnown, type Pending, type Schema } from "../../framework/schema.js";
import { mapValues, unknown } from "../../framework/values.js";
import type { ManagedSecret } from "../../managed/secret.js";
import type { Snapshot } from "../../managed/snapshot.js";
import type { Credential, SecretVersion } from "../../secrets/credential.js";
import { publicParts } from "../../secrets/public-parts.js";
import { adopt, applicationOf } from "../lifecycle/apply.js";
import { renderCreation } from "../lifecycle/attributes.js";
import { adoptionOf, decideTypeClash } from "../lifecycle/decide-creation.js";
import { unknownKeys } from "../lifecycle/keys.js";
import type { ResourceKind } from "../lifecycle/kind.js";
import { refusalError, warn } from "../lifecycle/messages.js";
import { holdSecret, requireUnreservedName } from "../lifecycle/plan.js";
import type { ManagedConfig, ManagedSchema } from "../lifecycle/schema.js";
import { connected, type Session } from "../session.js";
import { decideMove, type MoveDecision, type MoveFacts } from "./decide.js";
import { ignoredArgument, moveRefusal, notReadBack, warnOfCopy, warnOfOutdatedState } from "./messages.js";
import { carriesValue, spellingsOf } from "./origins.js";
import type { MovableSchema, Origin } from "./schema.js";

/** A move lasts from the host's call for the `moved` block until the resource's first apply. */
export interface Move {
  kind: ResourceKind;
  origin: Origin;
}

/** These arguments say where a moved value goes, and as what. */
type Destination = Pick<ManagedConfig, "name" | "usernames"> & { username?: string | null };

interface Surveyed {
  decision: Exclude<MoveDecision, { do: "refuse" }>;
  /** The snapshot is of the configured name, and not of the origin's. */
  seen: Snapshot;
  /** The moved value is spelt as it is to be written or, if the secret exists, as its current version has it. */
  credential: Credential | undefined;
}

/** A plan and its apply both read the store and decide, since a saved plan may be old. A refusal is thrown. */
async function survey({ kind, origin }: Move, destination: Destination, secret: ManagedSecret): Promise<Surveyed> {
  const { name } = destination;
  const username = destination.username ?? destination.usernames?.[0];
  const { nameKey } = secret.store.rules;
  const { hasValue, fixesType } = secret.rules;
  const type = kind.type(destination) ?? "json";
  const spellings = spellingsOf(origin, { type, username });
  const spellingIn = (version: SecretVersion) => spellings.find((spelling) => hasValue(version, spelling));
  const keepsName = origin.name !== null && nameKey(origin.name) === nameKey(name);

  const seen = await secret.look({ afresh: true });
  const { current } = seen;
  const held = current ? spellingIn(current) : undefined;

  async function whereHeld(): Promise<"currently" | "earlier" | "nowhere"> {
    if (held) return "currently";
    if (!keepsName || spellings.length === 0) return "nowhere";
    // The moved resource owned this secret, so its state may simply be behind, which the history would prove.
    for await (const version of seen.contents.versions()) if (spellingIn(version)) return "earlier";
    return "nowhere";
  }

  const fitness = spellings.length > 0 ? "fit" : "unfit";
  const facts: MoveFacts = {
    value: carriesValue(origin) ? fitness : "none",
    keepsName,
    existing: current && { holdsValue: await whereHeld() },
  };

  const decision = decideMove(facts);
  if (decision.do === "refuse")
    throw moveRefusal(decision.because, { origin, name, type, owned: secret.owned, exists: current !== null });
  const taking = { onExists: "adopt", type, isGenerated: kind.isGenerated, storeFixesType: fixesType } as const;
  const clash = current && decideTypeClash(taking, current.type);
  if (clash) throw refusalError(clash.because, { name });
  return { decision, seen, credential: current ? held : spellings[0] };
}

type Computed = NonNullable<Plan<MovableSchema>["computed"]>;

/** A move is planned as an update, since a creation that failed would leave the value in no state. */
export async function planMove(
  move: Move,
  schema: Schema,
  config: Pending<ManagedConfig>,
  call: Call & Session,
): Promise<Computed> {
  const { kind, origin } = move;
  const isUsername = ([name, value]: [string, unknown]) => name.startsWith("username") && value !== null;
  const required = Object.entries(config).filter((entry) => schema[entry[0]]?.mode === "required" || isUsername(entry));
  const [ignored] = required.find(([, value]) => value === null) ?? [];
  if (ignored) throw ignoredArgument(ignored);
  if (schema.username && !required.some(isUsername)) throw ignoredArgument("username");
  requireUnreservedName(config);
  const secret = holdSecret(kind, config, call);

  const computed: Computed = {
    ...mapValues(schema, () => unknown),
    ...renderCreation(config),
    rotation_reason: `moved from ${origin.type}`,
    moved_from: null,
  };
  // The cast is sound because the required arguments are the name, and the type or username where there is one.
  const destination = Object.fromEntries(required) as Pending<Destination>;
  if (!secret || secret.owned === unknownKeys || !isKnown<Destination>(destination)) return computed;
  const { decision, credential } = await survey(move, destination, secret);
  if (decision.do === "write" && credential) {
    secret.rules.requireStorable?.(destination.name, credential);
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

/** A move writes only if the store lacks the value, and then adopts the secret. Any error keeps the value in state. */
export function applyMove(move: Move, config: ManagedConfig, call: Call & Session): Promise<Applied<ManagedSchema>> {
  const application = applicationOf(move.kind, config, call);
  const { kind, secret, ownership } = application;
  return connected(call).ledger.inTurn(secret.name, async () => {
    let { seen, credential } = await survey(move, config, secret);
    if (!seen.current && credential) {
      await secret.write(seen, credential, { metadata: config.metadata, ownership });
      // State gives up its copy only for one that has been read back.
      ({ seen } = await survey(move, config, secret));
    }
    if (!seen.current) throw notReadBack(config.name);
    const matchesArguments = await kind.matches(config, seen.current, secret.rules);
    const { notices, isOurs } = adoptionOf(kind.isGenerated, matchesArguments);
    if (!matchesArguments) for (const notice of notices) warn(notice, secret.place, call);
    return adopt(application, seen, isOurs);
  });
}
