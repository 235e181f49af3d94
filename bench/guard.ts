import { type Scenario, simulateMany } from '@/lib/testing/guard-simulation';
import { percentile, report } from './measure';

const RUNS = 4000;
const base = { percent: 20, calls: 20_000 };
const rates = (stable: number, candidate = stable): Scenario => ({
  ...base,
  failureRate: (arm) => (arm === 'stable' ? stable : candidate),
});

const healthy: Record<string, Scenario> = {
  '1% baseline': rates(0.01),
  '5% baseline': rates(0.05),
  'both arms down for 1,000 calls': { ...base, failureRate: (_, call) => (call >= 5000 && call < 6000 ? 1 : 0.01) },
  '50 subjects': { ...rates(0.01), subjects: 50 },
  '1,000 subjects': { ...rates(0.01), subjects: 1000 },
  'draws three times its share': { ...rates(0.01), greed: 3 },
  'new skill failing 10%': { ...rates(0.1), ceiling: 0.2 },
};
const worse: [label: string, Scenario, medianAtMost?: number][] = [
  ['30% on 1%', rates(0.01, 0.3), 25],
  ['10% on 1%', rates(0.01, 0.1)],
  ['100% on 1%', rates(0.01, 1)],
  ['30% on 5%', rates(0.05, 0.3)],
  ['30% on 1%, 1,000 subjects', { ...rates(0.01, 0.3), subjects: 1000 }],
  ['30% on 1%, three times its share', { ...rates(0.01, 0.3), greed: 3 }],
  ['new skill failing 50%', { ...rates(0.5), ceiling: 0.2 }],
];

console.log(`The release guard: ${RUNS} seeded rollouts of ${base.calls} calls each, at ${base.percent}%\n`);
for (const [label, scenario] of Object.entries(healthy)) {
  const withdrawn = simulateMany(scenario, RUNS).filter((calls) => calls !== null).length;
  report(`Healthy, withdrawn: ${label}`, (100 * withdrawn) / RUNS, '%', { atMost: 1 });
}
for (const [label, scenario, atMost] of worse) {
  const calls = simulateMany(scenario, RUNS).map((count) => count ?? Number.POSITIVE_INFINITY);
  report(`Worse, median: ${label}`, percentile(calls, 0.5), 'calls', atMost ? { atMost } : undefined);
  report(`Worse, p95: ${label}`, percentile(calls, 0.95), 'calls');
}
