// What a guard has counted, as a rollout's row stores it. An optional field is absent in what an older server stored.
// Such a server keeps the fields that it does not know, and does not add to them.

import type { LatencyBins } from '@/lib/domain/metrics/latency';
import { type Bet, emptyBet } from './bet';

export type Arm = 'stable' | 'candidate';

export type ArmTally = {
  calls: number;
  subjects: number;
  /** Errors, fallbacks, and successes that were reported as the wrong skill. */
  failures: number;
  /** The failures that did not come from feedback. Format 1 did not count them. */
  failed_calls?: number;
  invalid: number;
  wrong_skill: number;
  /** Traces that an agent reported as completed, and as failed. */
  completed: number;
  failed_tasks?: number;
  /** The successful calls that were compared with the latency limit, and those that were over it. */
  timed_calls?: number;
  slow_calls?: number;
  latency: LatencyBins;
  /** The latest calls, with 1 for a failure. */
  recent: string;
};

/** Conversations, by the arm that their subject was assigned. */
export type SelectionCounts = Record<Arm, { right: number; wrong: number }>;

/** The counts of each arm at each percentage. */
export type StepTally = Record<string, Record<Arm, number>>;

/** The signals whose events grow with an arm's traffic. Misses do not. */
export type TrafficSignal = 'errors' | 'slow' | 'failed';

export type SpeedTally = {
  /** Stable's successful calls, and the limit that they give. It is null until there are enough. */
  calls: number;
  latency: LatencyBins;
  limit_ms: number | null;
  /** When the last stall ended, and how many the candidate has had since its last call that was not slow. */
  stalled_until: number;
  stalls: number;
};

/** The comparison of the candidate with stable. A new skill has none. */
export type ArmComparison = Record<'misses' | 'slow' | 'failed' | 'better', Bet> & {
  /** The bet on `better` has been won. */
  proven: boolean;
  /** For each signal, the calls of the subjects that had not had its event yet. Also each subject's first call. */
  exposure: Record<TrafficSignal | 'subjects', StepTally>;
  speed: SpeedTally;
};

/** The bet at the top level is the one on errors. */
export type Tally = Record<Arm, ArmTally> &
  Bet & {
    steps: StepTally;
    /** The candidate's failures in a row, and how stable did meanwhile. */
    streak: { failures: number; stableCalls: number; stableFailures: number };
    selection?: SelectionCounts;
    /** Sample conversations are among what it has counted. */
    sample?: boolean;
    comparison?: ArmComparison;
  };

export function emptyTally(): Tally {
  const arm = (): ArmTally => ({
    calls: 0,
    subjects: 0,
    failures: 0,
    failed_calls: 0,
    invalid: 0,
    wrong_skill: 0,
    completed: 0,
    latency: {},
    recent: '',
  });
  const streak = { failures: 0, stableCalls: 0, stableFailures: 0 };
  return { stable: arm(), candidate: arm(), ...emptyBet(), steps: {}, streak };
}

export function emptyComparison({ steps }: Tally): ArmComparison {
  const calls = (): StepTally => structuredClone(steps);
  return {
    misses: emptyBet(),
    slow: emptyBet(),
    failed: emptyBet(),
    better: emptyBet(),
    proven: false,
    exposure: { errors: calls(), slow: calls(), failed: calls(), subjects: {} },
    speed: { calls: 0, latency: {}, limit_ms: null, stalled_until: 0, stalls: 0 },
  };
}

export const selectionOf = ({ selection }: Tally): SelectionCounts =>
  selection ?? { stable: { right: 0, wrong: 0 }, candidate: { right: 0, wrong: 0 } };

export function countInStep(steps: StepTally, percent: number, arm: Arm): void {
  steps[percent] ??= { stable: 0, candidate: 0 };
  steps[percent][arm]++;
}
