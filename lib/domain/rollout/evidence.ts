// What a tally says: how strong the evidence of harm is, which signal gives it, and whether the candidate is better.

import { evidenceOfBet } from './bet';
import { type GuardSignal, type SignalCounts, signalSchema } from './schema';
import { type Arm, type ArmTally, type SelectionCounts, selectionOf, type Tally } from './tally';

/** The evidence against a healthy candidate reaches this in at most 1 rollout in 100. */
export const WITHDRAW_AT = 100;
export const WARN_AT = 20;
/** The evidence for an equal description reaches this in at most 1 rollout in 100. */
export const PROVEN_AT = 100;
export const RECENT_CALLS = 20;
/** They sum to 1, so that all signals together withdraw no more healthy candidates than one would. */
const WEIGHTS: Record<GuardSignal, number> = { errors: 0.6, misses: 0.2, slow: 0.1, failed: 0.1 };
const BACKSTOP = { failures: 10, stableCalls: 20, stableFailureRate: 0.2, withoutControl: 20 };

/** Each signal's part of the evidence of harm. Without a comparison, errors are the only signal. */
export function evidenceBySignal(tally: Tally): Record<GuardSignal, number> {
  const { comparison } = tally;
  if (!comparison) return { errors: evidenceOfBet(tally), misses: 0, slow: 0, failed: 0 };
  return {
    errors: WEIGHTS.errors * evidenceOfBet(tally),
    misses: WEIGHTS.misses * evidenceOfBet(comparison.misses),
    slow: WEIGHTS.slow * evidenceOfBet(comparison.slow),
    failed: WEIGHTS.failed * evidenceOfBet(comparison.failed),
  };
}

export function evidenceOf(tally: Tally): number {
  const { errors, misses, slow, failed } = evidenceBySignal(tally);
  return errors + misses + slow + failed;
}

/** Few subjects give little evidence, so a long run of failures also withdraws a candidate. */
export function tripsBackstop({ streak: { failures, stableCalls, stableFailures } }: Tally, hasControl: boolean) {
  if (!hasControl) return failures >= BACKSTOP.withoutControl;
  return (
    failures >= BACKSTOP.failures &&
    stableCalls >= BACKSTOP.stableCalls &&
    stableFailures <= stableCalls * BACKSTOP.stableFailureRate
  );
}

/** Both arms are failing, so the cause is not the candidate. */
export function isOutage({ stable, candidate }: Tally): boolean {
  const mostlyFail = ({ recent }: ArmTally): boolean => recent.replaceAll('0', '').length * 2 >= recent.length;
  return (
    stable.recent.length >= RECENT_CALLS / 2 &&
    mostlyFail(stable) &&
    mostlyFail({ ...candidate, recent: candidate.recent.slice(-4) })
  );
}

export function signalCountsOf(tally: Tally, signal: GuardSignal): SignalCounts {
  const countsOf = (arm: Arm): [count: number, total: number] => {
    const { calls, failures, slow_calls = 0, timed_calls = 0, failed_tasks = 0 } = tally[arm];
    const { right, wrong } = selectionOf(tally)[arm];
    if (signal === 'misses') return [wrong, right + wrong];
    if (signal === 'slow') return [slow_calls, timed_calls];
    return [signal === 'errors' ? failures : failed_tasks, calls];
  };
  const [[count, total], [stable_count, stable_total]] = [countsOf('candidate'), countsOf('stable')];
  return { signal, count, total, stable_count, stable_total };
}

/** The signal that speaks most against a candidate that has a control. */
export function worstSignalOf(tally: Tally): SignalCounts {
  const evidence = evidenceBySignal(tally);
  const worst = signalSchema.options.reduce((a, b) => (evidence[b] > evidence[a] ? b : a));
  return signalCountsOf(tally, tripsBackstop(tally, true) ? 'errors' : worst);
}

export const evidenceOfGain = ({ comparison }: Tally): number => (comparison ? evidenceOfBet(comparison.better) : 0);

/** A candidate that the guard has withdrawn is not called better, however well it was selected. */
export const isProvenBetter = ({ comparison }: Tally, status = 'running'): boolean =>
  Boolean(comparison?.proven) && status !== 'withdrawn';

export type ProofFields = { reroutes: boolean; selection: SelectionCounts; proven_better: boolean; sample?: boolean };

/** What the audit events that prove or end a rollout hold for the weekly report. */
export function proofFieldsOf(tally: Tally, { reroutes = true, status = 'running' } = {}): ProofFields {
  return {
    reroutes,
    selection: structuredClone(selectionOf(tally)),
    proven_better: isProvenBetter(tally, status),
    sample: tally.sample,
  };
}
