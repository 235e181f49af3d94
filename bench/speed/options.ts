import { parseArgs } from 'node:util';

// Other benchmarks import the load generator, and have flags of their own.
const { values, positionals } = parseArgs({
  strict: false,
  options: { seconds: { type: 'string' }, rounds: { type: 'string' }, 'no-console': { type: 'boolean' } },
});

export const [PEERS = '.', ...ROWS] = positionals;
export const SECONDS = Number(values.seconds ?? process.env.BENCH_SECONDS ?? 10);
export const ROUNDS = Number(values.rounds ?? process.env.BENCH_ROUNDS ?? 3);
export const WITH_CONSOLE = !values['no-console'];
