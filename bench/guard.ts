import { byArm, EQUAL_ARMS, type Scenario, type SimulatedRollout, simulateMany } from '@/lib/testing/guard-simulation';
import { percentile, report } from './measure';

const RUNS = Number(process.argv[2] ?? 1000);
const base: Scenario = { percent: 20, calls: 3000, ...EQUAL_ARMS };
const isOutage = (call: number): boolean => call >= 1000 && call < 1500;

const equal: Record<string, Partial<Scenario>> = {
  '1% errors': {},
  '5% errors': { failureRate: byArm(0.05) },
  'both arms down, then slow': {
    failureRate: (_, call) => (isOutage(call) ? 1 : 0.01),
    latencyMs: (_, call) => (isOutage(call - 500) ? 2000 : 80),
  },
  '50 subjects': { subjects: 50 },
  '1,000 subjects': { subjects: 1000 },
  'ramp of 5, 20, 50, 90%': { percent: [5, 20, 50, 90] },
  'the ramp, 1,000 subjects': { percent: [5, 20, 50, 90], subjects: 1000 },
  'draws 3 times its share': { greed: 3 },
};
const healthy: Record<string, Partial<Scenario>> = {
  'better, draws 10 times its share': { greed: 10, missRate: byArm(0.3, 0.05) },
  'the same, 1,000 subjects': { greed: 10, missRate: byArm(0.3, 0.05), subjects: 1000 },
  'the same at 5%, 5% errors': { greed: 10, missRate: byArm(0.3, 0.05), percent: 5, failureRate: byArm(0.05) },
  'new skill failing 10%': { failureRate: byArm(0.1), ceiling: 0.2 },
};
const worse: [label: string, Partial<Scenario>, medianAtMost?: number][] = [
  ['fails 30% on 1%', { failureRate: byArm(0.01, 0.3) }, 25],
  ['the same, 1,000 subjects', { failureRate: byArm(0.01, 0.3), subjects: 1000 }],
  ['the same, 3 times its share', { failureRate: byArm(0.01, 0.3), greed: 3 }],
  ['fails 10% on 1%', { failureRate: byArm(0.01, 0.1) }],
  ['fails 100% on 1%', { failureRate: byArm(0.01, 1) }],
  ['fails 30% on 5%', { failureRate: byArm(0.05, 0.3) }],
  ['new skill failing 50%', { failureRate: byArm(0.5), ceiling: 0.2 }],
  ['10 times slower', { latencyMs: byArm(80, 800) }],
  ['4 times slower', { latencyMs: byArm(80, 320) }],
  ['tasks fail 40% on 5%', { failedRate: byArm(0.05, 0.4) }],
  ['misses 30% on 5%', { missRate: byArm(0.05, 0.3) }],
];
const better: Record<string, Partial<Scenario>> = {
  'misses 0% on 30%, at 50%': { missRate: byArm(0.3, 0), percent: 50 },
  'misses 5% on 30%, at 50%': { missRate: byArm(0.3, 0.05), percent: 50 },
  'misses 5% on 30%, at 20%': { missRate: byArm(0.3, 0.05) },
  'misses 15% on 30%, at 50%': { missRate: byArm(0.3, 0.15), percent: 50 },
};

const run = (scenario: Partial<Scenario>): SimulatedRollout[] => simulateMany({ ...base, ...scenario }, RUNS);

function reportShare(label: string, ends: SimulatedRollout[], field: keyof SimulatedRollout): void {
  report(label, (100 * ends.filter((end) => end[field] !== null).length) / ends.length, '%', { atMost: 1 });
}

function reportSpeed(label: string, counts: (number | null)[], unit: string, atMost?: number): void {
  const all = counts.map((count) => count ?? Number.POSITIVE_INFINITY);
  report(`${label}, median`, percentile(all, 0.5), unit, atMost ? { atMost } : undefined);
  report(`${label}, p95`, percentile(all, 0.95), unit);
}

console.log(`The release guard: ${RUNS} seeded rollouts of ${base.calls} calls each, at ${base.percent}%\n`);
const equalEnds: SimulatedRollout[] = [];
for (const [label, scenario] of Object.entries({ ...equal, ...healthy })) {
  const ends = run(scenario);
  reportShare(`Healthy, withdrawn: ${label}`, ends, 'withdrawnAfter');
  if (label in equal) equalEnds.push(...ends);
}
// This share is close to its bound, so it needs the runs of all rows to be told from 1%.
reportShare('Equal, called better', equalEnds, 'provenAfter');
for (const [label, scenario, atMost] of worse) {
  const calls = run(scenario).map(({ withdrawnAfter }) => withdrawnAfter);
  reportSpeed(`Withdrawn: ${label}`, calls, 'calls', atMost);
}
for (const [label, scenario] of Object.entries(better)) {
  const misses = run({ ...scenario, untilProven: true }).map(({ provenAfter }) => provenAfter);
  reportSpeed(`Proven: ${label}`, misses, 'misses');
}
