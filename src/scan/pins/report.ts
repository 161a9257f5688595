import { formatPlacement } from "../../secrets/owned-keys.js";
import type { Pin } from "./held.js";
import type { PinStatus, Verdict } from "./verdicts.js";

export interface PinRow {
  address: string;
  provider: string | null;
  secret: string;
  /** If the block holds only part of a map, its keys are spelt as in an import id. */
  keys: string | null;
  status: PinStatus;
  held: string | null;
  current: string | null;
  behind_since: string | null;
  chosen_by: "cred_id" | "versions_back" | null;
  /** The reason says why the pin is unchecked. */
  reason: string | null;
}

export interface StateRow {
  source: string;
  pins: PinRow[];
}

export interface PinsReport {
  states: StateRow[];
  counts: Record<PinStatus, number>;
}

export const isStale = ({ status }: PinRow) => status === "behind" || status === "gone";

export function rowOf({ address, provider, secret, keys, id, choice }: Pin, verdict: Verdict): PinRow {
  return {
    address,
    provider,
    secret,
    keys: keys ? formatPlacement(keys) : null,
    status: verdict.status,
    held: id,
    current: verdict.current ?? null,
    behind_since: verdict.since ?? null,
    chosen_by: choice?.by ?? null,
    reason: verdict.reason ?? null,
  };
}

export function summarise(states: StateRow[]): PinsReport {
  const counts = { current: 0, chosen: 0, staged: 0, behind: 0, gone: 0, unchecked: 0 };
  for (const { pins } of states) for (const { status } of pins) counts[status]++;
  return { states, counts };
}

/** Pins that need no attention are left out, and so are states with no pin left. The counts still cover every pin. */
export function onlyProblems({ states, counts }: PinsReport): PinsReport {
  const isProblem = (pin: PinRow) => isStale(pin) || pin.status === "unchecked";
  const narrowed = states.map(({ source, pins }) => ({ source, pins: pins.filter(isProblem) }));
  return { states: narrowed.filter(({ pins }) => pins.length > 0), counts };
}
