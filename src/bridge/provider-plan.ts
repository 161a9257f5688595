// The provider plans as if the plain argument had been set. Its prior state gets the same value if the version is
// unchanged, and a stand-in if it is new, so the provider itself decides between no change, update and replacement.
import type { Path } from "../framework/values.js";
import { attributesIn } from "./echoes.js";
import { fromWire, hasFailed, toWire, type wire } from "./messages.js";
import { type Hidden, isAtHand, isInUse, priorValue, type Resource } from "./resource.js";
import { standIn } from "./stand-in.js";
import { combine, providerConfig, withoutTwins } from "./twins.js";
import { at, equal, isWhollyKnown, put, textsIn, unknown, type Value } from "./values.js";

/** A plan starts from these three objects. They have twins while they are the host's, and none for the provider. */
export interface Inputs {
  prior: Value;
  proposed: Value;
  config: Value;
}

export interface Planning extends Resource, Inputs {
  request: wire.PlanRequest;
  hidden: Hidden[];
  /** The names of the attributes that are withheld already. */
  echoes: string[];
}

/** The provider's plan, with the prior state that it was given. */
export interface ProviderPlan {
  response: wire.PlanResponse;
  prior: Value;
  planned: Value;
  hasStandIns: boolean;
}

async function ask({ provider, request }: Planning, { prior, proposed, config }: Inputs) {
  request.priorState = toWire(prior);
  request.proposedState = toWire(proposed);
  request.config = toWire(config);
  const response = await provider.plan(request);
  return { response, prior, planned: fromWire(response.state) };
}

/** Some providers parse the previous value, or keep it where they see no difference. They get no stand-in. */
export async function providerPlan(planning: Planning): Promise<ProviderPlan> {
  const { hidden } = planning;
  const first = await settledPlan(planning, true);
  const keepsStandIn = ({ isSent, form, path }: Hidden) =>
    !isSent && textsIn(standIn(form)).some((text) => textsIn(at(first.planned, path)).includes(text));
  const isRejected = hasFailed(first.response) || hidden.some(keepsStandIn);
  if (!isRejected || hidden.every(({ form }) => form === null)) return { ...first, hasStandIns: true };
  return { ...(await settledPlan(planning, false)), hasStandIns: false };
}

const emptyValues = { string: () => "", list: () => [], map: () => new Map() };

/** Asks for a plan, and asks again if that shows that the provider would have had something else in its prior state. */
async function settledPlan(planning: Planning, hasStandIns: boolean) {
  const { shape, hidden, echoes } = planning;
  const [prior, proposed] = [withoutTwins(shape, planning.prior), withoutTwins(shape, planning.proposed)];
  const config = providerConfig(shape, planning.config);
  for (const argument of hidden) {
    const { path, value, plain, isSent, form } = argument;
    put(prior, path, priorValue(argument, hasStandIns));
    if (!isInUse(argument)) continue;
    // A value that has been sent must show no change, even while it is unknown.
    const shown = isSent && !isAtHand(value) ? standIn(hasStandIns ? form : null) : value;
    for (const object of [proposed, config]) put(object, path, combine(argument, shown, plain));
  }
  // SDK 2 plans to fill a computed attribute that is null, which may even force a replacement. An empty one it leaves.
  const withheld = (echoes.length > 0 ? attributesIn(shape, prior) : []).filter(
    ({ name, path, value }) => echoes.includes(name) && value === null && at(config, path) === null,
  );
  for (const { path, computedKind } of withheld)
    if (computedKind) for (const object of [prior, proposed]) put(object, path, emptyValues[computedKind]());
  const first = await ask(planning, { prior, proposed, config });
  if (hasFailed(first.response) || first.planned === null) return first;

  // A provider may store another form of a value, or work out its digest while it plans. Its first plan shows what it
  // would have found in state.
  const differs = ({ path }: { path: Path }) =>
    isWhollyKnown(at(first.planned, path)) && !equal(at(prior, path), at(first.planned, path));
  const stored = hidden.filter(({ isSent, kind }) => isSent && kind !== "map").filter(differs);
  const derived = hidden.every(({ isSent }) => isSent) ? withheld.filter(differs) : [];
  if (stored.length + derived.length === 0) return first;
  for (const { path } of [...stored, ...derived]) put(prior, path, at(first.planned, path));
  for (const { path } of derived) put(proposed, path, at(first.planned, path));
  return ask(planning, { prior, proposed, config });
}

/** Lists what the provider can plan without seeing the values, such as its defaults. */
export async function textsKnownWithoutTwins(planning: Planning): Promise<string[]> {
  const config = providerConfig(planning.shape, planning.config);
  for (const { path } of planning.hidden.filter(isInUse)) put(config, path, unknown);
  return textsIn((await ask(planning, { prior: null, proposed: config, config })).planned);
}
