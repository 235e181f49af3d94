import { uniformFloat32 } from 'pure-rand/distribution/uniformFloat32';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { isProvenBetter } from '@/lib/domain/rollout/evidence';
import { type ArmAssignment, Guard } from '@/lib/domain/rollout/guard';
import { type Arm, emptyTally, selectionOf } from '@/lib/domain/rollout/tally';
import { getOrCreate } from '@/lib/util/collections';

export interface Scenario {
  /** A list is a ramp, whose steps are equally long. */
  percent: number | number[];
  calls: number;
  /** The chance that the call with this number fails. */
  failureRate: (arm: Arm, call: number) => number;
  /** A few subjects make most calls, and each is lucky or unlucky. By default each call has a subject of its own. */
  subjects?: number;
  /** How many times as often a subject on the candidate calls the skill, as with a greedy description. */
  greed?: number;
  /** For a new skill, which only the candidate's subjects call. */
  ceiling?: number;
  /** The median latency. With it, calls have a long tail, runners start cold, and now and then one runner stalls. */
  latencyMs?: (arm: Arm, call: number) => number;
  /** The chance that a conversation is reported as a miss. It has that chance even if it does not call the skill. */
  missRate?: (arm: Arm) => number;
  /** The chance that a task is reported as failed after a successful call. After a failed call it is one in two. */
  failedRate?: (arm: Arm) => number;
  /** Stops at the proof, to measure how soon it comes. */
  untilProven?: boolean;
}

export interface SimulatedRollout {
  /** The candidate's calls when it was withdrawn. */
  withdrawnAfter: number | null;
  /** The misses of both arms when it was proven better. */
  provenAfter: number | null;
}

const CALL_EVERY_MS = 50;
const STALL = { chance: 0.001, ms: 1000 };
const STARTUP_MS = 400;

/** Runs one rollout through the real guard, with a verdict after every conversation. */
export function simulate(scenario: Scenario, random: () => number): SimulatedRollout {
  const { calls, failureRate, subjects = 0, greed = 1, ceiling = null, latencyMs, missRate, failedRate } = scenario;
  const guard = new Guard(emptyTally(), new Map(), ceiling);
  const { tally } = guard;
  const steps = [scenario.percent].flat();
  const normal = (): number => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const newPerson = (subject: string, luck = 1, slowness = 1) => ({ subject, place: 100 * random(), luck, slowness });
  const people = new Map<number, ReturnType<typeof newPerson>>();
  const busyUntil = { stable: 0, candidate: 0 };

  function nextPerson() {
    if (!subjects) {
      guard.subjects.delete('new');
      return newPerson('new');
    }
    const rank = Math.floor((subjects + 1) ** random());
    return getOrCreate(people, rank, () => newPerson(String(rank), -Math.log(1 - random()), Math.exp(normal() / 2)));
  }

  function timingOf(arm: Arm, call: number, slowness: number) {
    if (!latencyMs) return { latencyMs: 10 };
    const now = call * CALL_EVERY_MS;
    if (random() < STALL.chance) busyUntil[arm] = now + STALL.ms;
    const startupMs = arm === 'candidate' ? Math.max(0, STARTUP_MS - now) : 0;
    const runMs = latencyMs(arm, call) * slowness * Math.exp(0.6 * normal()) * (random() < 0.02 ? 10 : 1);
    return { at: new Date(now), startupMs, latencyMs: startupMs + Math.max(0, busyUntil[arm] - now) + runMs };
  }

  function callSkill({ arm, percent, subject }: ArmAssignment, call: number, luck: number, slowness: number): void {
    const failed = random() < failureRate(arm, call) * luck;
    const { at, startupMs, latencyMs } = timingOf(arm, call, slowness);
    guard.observe({ kind: 'call', arm, percent, subject, failed, invalid: false, at, startupMs, latencyMs });
    if (failedRate && random() < (failed ? 0.5 : failedRate(arm) * luck))
      guard.observe({ kind: 'failed', arm, percent, subject, failed });
  }

  let provenAfter: number | null = null;
  for (let call = 0; call < calls; ) {
    const percent = steps[Math.floor((call / calls) * steps.length)] as number;
    const { subject, place, luck, slowness } = nextPerson();
    const arm = ceiling !== null || place < percent ? 'candidate' : 'stable';
    if (arm === 'candidate' || random() * greed < 1) callSkill({ arm, percent, subject }, call++, luck, slowness);
    if (missRate && random() < missRate(arm) * luck) guard.observe({ kind: 'miss', arm, percent, subject });
    if (guard.shouldWithdraw) return { withdrawnAfter: tally.candidate.calls, provenAfter };
    if (provenAfter !== null || !isProvenBetter(tally)) continue;
    provenAfter = selectionOf(tally).stable.wrong + selectionOf(tally).candidate.wrong;
    if (scenario.untilProven) break;
  }
  return { withdrawnAfter: null, provenAfter };
}

/** The same rollouts every time. */
export function simulateMany(scenario: Scenario, runs: number): SimulatedRollout[] {
  const generator = xoroshiro128plus(1);
  return Array.from({ length: runs }, () => simulate(scenario, () => uniformFloat32(generator)));
}

export const byArm =
  (stable: number, candidate = stable) =>
  (arm: Arm): number =>
    arm === 'stable' ? stable : candidate;

/** Two equal arms, in which every signal has events. */
export const EQUAL_ARMS = {
  failureRate: byArm(0.01),
  latencyMs: byArm(80),
  missRate: byArm(0.05),
  failedRate: byArm(0.05),
} satisfies Partial<Scenario>;
