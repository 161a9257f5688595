import { provider } from "../../../src/provider/provider.js";

// Each provider here has a fault put in on purpose, to show that the sequences would find it.

const withResources = (changesOf) => ({
  ...provider,
  resources: provider.resources.map((resource) => ({ ...resource, ...changesOf(resource) })),
});

const replacementDeletes = withResources((resource) => ({
  async delete(stored, call) {
    await resource.delete(stored, call);
    const { store, ledger } = call.connection;
    const { name } = stored.state;
    if (!ledger.of({ name }).handedOver) return;
    ledger.record({ name }, { handedOver: undefined });
    await store.delete(name);
  },
}));

const noStaleCheck = withResources((resource) => ({
  async delete({ state, notes }, call) {
    const { id } = await call.connection.store.read(state.name).catch(() => state);
    return resource.delete({ state: { ...state, id }, notes }, call);
  },
}));

const trashDeletes = withResources((resource) => ({
  delete(stored, call) {
    const { store } = call.connection;
    const connection = { ...call.connection, store: { ...store, trash: { ...store.trash, discard: store.delete } } };
    return resource.delete(stored, { ...call, connection });
  },
}));

const secretInNotes = withResources((resource) => ({
  async refresh(stored, call) {
    const fresh = await resource.refresh(stored, call);
    if (!fresh) return null;
    const { value } = await call.connection.store.readOnce(stored.state.name);
    return { ...fresh, notes: { ...fresh.notes, value: value.reveal() } };
  },
}));

const neverSettles = withResources((resource) => ({
  async refresh(stored, call) {
    const fresh = await resource.refresh(stored, call);
    return fresh && { ...fresh, state: { ...fresh.state, on_drift: "adopt" } };
  },
}));

/** Only the sequences with consumers can catch this provider. */
export const neverRetries = withResources((resource) => ({
  async refresh(stored, call) {
    const fresh = await resource.refresh(stored, call);
    return fresh?.notes?.delivery === "failed" ? { ...fresh, notes: { ...fresh.notes, delivery: undefined } } : fresh;
  },
}));

/** Each entry pairs a broken provider with the violation that it must cause. */
export const brokenProviders = {
  "a replacement that deletes": [replacementDeletes, /^A replacement left .* unreadable/],
  "a removal with no stale check": [noStaleCheck, /went that was written after the plan/],
  "a trash that deletes": [trashDeletes, /can be neither read nor restored/],
  "a secret in private data": [secretInNotes, /^A secret reached state/],
  "a plan that never empties": [neverSettles, /^The plan after a successful apply is not empty/],
};
