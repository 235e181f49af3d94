// Turns a rollout's calls and feedback into counts and bets. docs/review-and-release.md explains the method.

import { SAMPLE_TRACE_PREFIX } from '@/lib/domain/access/actor';
import { binOf } from '@/lib/domain/metrics/latency';
import { isPseudonym } from '@/lib/util/ids';
import { placeBet } from './bet';
import { evidenceOf, evidenceOfGain, PROVEN_AT, RECENT_CALLS, tripsBackstop, WITHDRAW_AT } from './evidence';
import { noteSlowCall, updateLimit } from './speed';
import {
  type Arm,
  countInStep,
  emptyComparison,
  type SelectionCounts,
  type StepTally,
  selectionOf,
  type Tally,
  type TrafficSignal,
} from './tally';

/** The percentage counts as this many calls in the estimate of the candidate's share. */
const SHARE_PRIOR = 4;
/** With fewer subjects, the candidate's share of them is mostly chance. */
const MIN_SUBJECTS_FOR_SHARE = 20;
const TRAFFIC_SIGNALS: TrafficSignal[] = ['errors', 'slow', 'failed'];

// What is known of a subject, as bits. They are stored, so their values must not change.
const SEEN: Record<Arm, number> = { stable: 1, candidate: 2 };
const HAD = { errors: 4, slow: 8, failed: 16, misses: 32 };
const RIGHT: Record<Arm, number> = { stable: 64, candidate: 128 };
const WRONG: Record<Arm, number> = { stable: 256, candidate: 512 };

/** The arm that a subject was assigned, and the percentage at that time. */
export type ArmAssignment = { arm: Arm; percent: number; subject: string };

type CallObservation = ArmAssignment & {
  kind: 'call';
  failed: boolean;
  invalid: boolean;
  latencyMs: number;
  /** The part of the latency in which the call waited for its runner to start. */
  startupMs?: number | null;
  at?: Date;
  /** No agent chose it from its arm's description: another skill made the call, or the agent was shown stable. */
  notSelected?: boolean;
};
/** Feedback on a call of the rollout. `failed` says whether that call had failed. */
type FeedbackObservation = ArmAssignment & { kind: 'wrong_skill' | 'completed' | 'failed'; failed: boolean };
/**
 * `miss` is a conversation that was reported as `wrong_skill`, and that chose or expected the skill. `selected` is an
 * agent's call that the arms do not count, such as one that ran elsewhere.
 */
type SelectionObservation = ArmAssignment & ({ kind: 'miss' } | { kind: 'selected' });

export type Observation = CallObservation | FeedbackObservation | SelectionObservation;

/** Takes a rollout's calls in the order of their start. It changes `tally` and `subjects` in place. */
export class Guard {
  private readonly selection: SelectionCounts;

  constructor(
    readonly tally: Tally,
    /** What is known of each subject, as bits. Only the subjects that will be observed are needed. */
    readonly subjects: Map<string, number>,
    /** For a new skill, which has no stable arm to be compared with: the share of calls that may fail. */
    private readonly ceiling: number | null,
  ) {
    this.selection = tally.selection = selectionOf(tally);
    if (ceiling === null) tally.comparison ??= emptyComparison(tally);
  }

  get shouldWithdraw(): boolean {
    return tripsBackstop(this.tally, this.ceiling === null) || evidenceOf(this.tally) >= WITHDRAW_AT;
  }

  observe(event: Observation): void {
    if (event.subject.startsWith(SAMPLE_TRACE_PREFIX)) this.tally.sample = true;
    if (event.kind === 'call') this.observeCall(event);
    else if (event.kind === 'miss') this.observeMiss(event);
    else if (event.kind === 'selected') this.countRight(event);
    else this.observeFeedback(event);
  }

  private has({ subject }: ArmAssignment, bit: number): boolean {
    return ((this.subjects.get(subject) ?? 0) & bit) !== 0;
  }

  /** Sets a bit of the subject. False if it was set already. */
  private mark({ subject }: ArmAssignment, bit: number): boolean {
    const marks = this.subjects.get(subject) ?? 0;
    this.subjects.set(subject, marks | bit);
    return !(marks & bit);
  }

  private observeCall(call: CallObservation): void {
    const { arm, percent, failed } = call;
    const { tally, ceiling } = this;
    const exposure = tally.comparison?.exposure;
    const isNew = this.mark(call, SEEN[arm]);
    if (isNew) tally[arm].subjects++;
    if (failed) this.betOn('errors', call);
    else if (ceiling !== null) placeBet(tally, false, ceiling);
    this.judgeSpeed(call);

    this.countCall(call);
    if (!call.notSelected) this.countRight(call);
    if (!exposure) return;
    if (isNew) countInStep(exposure.subjects, percent, arm);
    for (const signal of TRAFFIC_SIGNALS) if (!this.has(call, HAD[signal])) countInStep(exposure[signal], percent, arm);
  }

  private countCall({ arm, percent, failed, invalid, latencyMs }: CallObservation): void {
    const { steps, streak, [arm]: counts } = this.tally;
    const bin = binOf(latencyMs);
    counts.calls++;
    counts.failures += Number(failed);
    if (counts.failed_calls !== undefined) counts.failed_calls += Number(failed);
    counts.invalid += Number(invalid);
    counts.latency[bin] = (counts.latency[bin] ?? 0) + 1;
    counts.recent = (counts.recent + Number(failed)).slice(-RECENT_CALLS);
    countInStep(steps, percent, arm);
    if (arm === 'candidate' && failed) streak.failures++;
    else if (arm === 'candidate') this.tally.streak = { failures: 0, stableCalls: 0, stableFailures: 0 };
    else if (streak.failures) {
      streak.stableCalls++;
      streak.stableFailures += Number(failed);
    }
  }

  /** The limit comes from earlier calls only, so a call cannot move the limit that judges it. */
  private judgeSpeed(call: CallObservation): void {
    const { arm, failed, latencyMs, startupMs, at } = call;
    const { comparison, [arm]: counts } = this.tally;
    if (!comparison) return;
    const { speed } = comparison;
    const runMs = latencyMs - (startupMs ?? 0);
    if (speed.limit_ms !== null) {
      // Stable may be quick only because it fails. Its failures count as slow, so that a fix can take its time.
      const isSlow = failed ? arm === 'stable' : runMs > speed.limit_ms;
      if (isSlow && noteSlowCall(speed, arm, latencyMs, at)) this.betOn('slow', call);
      if (!isSlow && arm === 'candidate') speed.stalls = 0;
      if (!failed) counts.timed_calls = (counts.timed_calls ?? 0) + 1;
      if (!failed && isSlow) counts.slow_calls = (counts.slow_calls ?? 0) + 1;
    }
    if (arm === 'stable' && !failed) updateLimit(speed, runMs);
  }

  private observeFeedback(event: FeedbackObservation): void {
    const counts = this.tally[event.arm];
    if (this.mark(event, SEEN[event.arm])) counts.subjects++;
    if (event.kind === 'failed') {
      counts.failed_tasks = (counts.failed_tasks ?? 0) + 1;
      this.betOn('failed', event);
    } else counts[event.kind]++;
    if (event.kind !== 'wrong_skill' || event.failed) return;
    counts.failures++;
    if (!this.comparesMisses(event)) this.betOn('errors', event);
  }

  /** A masked subject's arm is known only from its calls, so the misses that went to other skills would be lacking. */
  private comparesMisses({ subject }: ArmAssignment): boolean {
    return this.ceiling === null && !isPseudonym(subject);
  }

  private countRight(event: ArmAssignment): void {
    if (!this.has(event, WRONG[event.arm]) && this.mark(event, RIGHT[event.arm])) this.selection[event.arm].right++;
  }

  private observeMiss(miss: ArmAssignment): void {
    const { arm, percent } = miss;
    const { comparison } = this.tally;
    if (this.mark(miss, WRONG[arm])) {
      this.selection[arm].wrong++;
      if (this.has(miss, RIGHT[arm])) this.selection[arm].right--;
    }
    if (!comparison || !this.comparesMisses(miss) || percent === 0 || !this.mark(miss, HAD.misses)) return;
    // Equal descriptions share the misses as they share the subjects, however many calls each one draws.
    placeBet(comparison.misses, arm === 'candidate', percent / 100);
    placeBet(comparison.better, arm === 'stable', 1 - percent / 100);
    comparison.proven ||= evidenceOfGain(this.tally) >= PROVEN_AT;
  }

  /** One unlucky subject is not evidence against its arm, so only its first event of each signal is bet on. */
  private betOn(signal: TrafficSignal, event: ArmAssignment): void {
    const { arm, percent } = event;
    const { tally, ceiling } = this;
    const { comparison } = tally;
    if (percent === 0 || !this.mark(event, HAD[signal])) return;
    if (comparison) {
      // A description that draws more calls or subjects also draws more of these events, without being worse.
      const { exposure } = comparison;
      const ofSubjects = shareOf(exposure.subjects, percent, MIN_SUBJECTS_FOR_SHARE);
      const share = Math.max(percent / 100, shareOf(exposure[signal], percent), ofSubjects);
      placeBet(signal === 'errors' ? tally : comparison[signal], arm === 'candidate', share);
    } else if (signal === 'errors' && ceiling !== null) placeBet(tally, true, ceiling);
  }
}

function shareOf(steps: StepTally, percent: number, minTotal = 0): number {
  const { stable = 0, candidate = 0 } = steps[percent] ?? {};
  if (stable + candidate < minTotal) return 0;
  return (candidate + (SHARE_PRIOR * percent) / 100) / (stable + candidate + SHARE_PRIOR);
}
