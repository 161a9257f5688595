import { isSameCertificate, isSignedBy } from "../../secrets/inspection.js";
import { quoted } from "../../secrets/text.js";
import type { Authorities } from "../../stores/abilities.js";
import { hasCode, orMissing } from "../../stores/errors.js";
import { linkedCopy } from "../../stores/linked-copy.js";
import type { StartProgress } from "../../stores/progress.js";
import { recipeFor } from "../../stores/regeneration.js";
import type { Store } from "../../stores/store.js";
import { type Hierarchy, hasMetadata, type Member } from "./hierarchy.js";
import { awaitsSetting, newVersionOf, type Step } from "./steps.js";

type RotatingStore = Pick<Store, "read" | "write" | "setMetadata" | "generator"> & { authorities: Authorities };

/** A step resolves with its warnings, which the caller must show. */
export async function perform(
  step: Step,
  hierarchy: Hierarchy,
  store: RotatingStore,
  startProgress: StartProgress,
): Promise<string[]> {
  const progress = startProgress(`Step ${step.name}`, step.members.length);
  try {
    for (const member of step.members) await change(member, step, hierarchy, store).then(progress.step);
  } finally {
    progress.done();
  }
  // Only metadata that belongs to a version can have been lost.
  return step.name === "retire" && !store.setMetadata ? restoreMetadata(hierarchy, store, startProgress) : [];
}

async function change(member: Member, step: Step, hierarchy: Hierarchy, store: RotatingStore): Promise<void> {
  const { name, active, phase, metadata } = member;
  const { authorities } = store;
  switch (step.name) {
    case "stage":
      if (step.upload && member === hierarchy.top) return authorities.stage(name, step.upload);
      return authorities.reissue(name, { staged: true, metadata });
    case "switch":
      // The old version is flagged first, so that it is in the trust bundle at every moment.
      if (phase === "staged") await authorities.markTransitional(name, active.id);
      if (awaitsSetting(member)) await setUploaded(member, hierarchy, store);
      return;
    case "reissue": {
      const recipe = member.recipe && (await recipeFor({ ...active, records: { recipe: member.recipe } }));
      if (!recipe) return authorities.reissue(name, { staged: false, metadata });
      await store.generator.generate(name, recipe, { replaces: (await store.read(name)).id, metadata });
      return;
    }
    case "retire":
      if (phase === "switched") await authorities.markTransitional(name, null);
  }
}

/** A version that was staged from files gets its CA mark, its signer and the old metadata only once it is set. */
async function setUploaded(member: Member, { members, others }: Hierarchy, store: RotatingStore): Promise<void> {
  const uploaded = newVersionOf(member);
  const metadata = member.metadata ?? member.transitional?.metadata ?? null;
  let signer: string | undefined;
  for (const { name, active } of [...members, ...others]) {
    if (name === member.name || !isSignedBy(uploaded, active)) continue;
    if ((await store.authorities.linksOf(name)).signs.includes(member.name)) signer = name;
  }
  await store.write(member.name, await linkedCopy(store, uploaded, signer), { replaces: uploaded.id, metadata });
}

/**
 * A server that concatenates CAs leaves the metadata off its copies. It is given back only at the end of a rotation,
 * because a version that is set during one would trust only one version of its CA.
 */
async function restoreMetadata(
  { top, members, formerChildren }: Hierarchy,
  store: RotatingStore,
  startProgress: StartProgress,
): Promise<string[]> {
  // Reissuable certificates come last, because `nextStep` recognises an interruption only by their missing metadata.
  const labelled = [...formerChildren, ...members]
    .filter((member) => member !== top && hasMetadata(member))
    .sort((a, b) => Number(a.isReissuable) - Number(b.isReissuable));
  const warnings: string[] = [];
  const progress = startProgress("Checking metadata", labelled.length);
  try {
    for (const member of labelled) {
      await relabel(member, store).catch((error: unknown) => {
        if (!hasCode(error, "forbidden")) throw error;
        warnings.push(
          `The server copied ${quoted(member.name)} without its metadata, and this identity may not write it. ` +
            "Its earlier versions still have the metadata.",
        );
      });
      progress.step();
    }
  } finally {
    progress.done();
  }
  return warnings;
}

async function relabel({ name, active, parent, metadata }: Member, store: RotatingStore): Promise<void> {
  const current = await orMissing(store.read(name));
  if (!current || hasMetadata(current) || !isSameCertificate(current, active)) return;
  await store.write(name, await linkedCopy(store, current, parent?.name), { replaces: current.id, metadata });
}
