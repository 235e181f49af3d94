// Breaks a server under load, and checks what it lost. It needs Linux.
// Usage: npx tsx bench/faults.ts [--quick] [--split] [--seed N] [NAME...]
import { parseArgs } from 'node:util';
import { kills, outage, propagation } from './faults/crashes';
import { pressure } from './faults/pressure';
import { Rig } from './faults/rig';
import { soak } from './faults/soak';
import { begin } from './measure';

const { values, positionals } = parseArgs({
  options: {
    quick: { type: 'boolean' },
    split: { type: 'boolean', default: false },
    seed: { type: 'string', default: '1' },
  },
  allowPositionals: true,
});
const { quick } = values;
const seed = Number(values.seed);
const FAULTS = {
  kills: () => kills(quick ? 4 : 50, seed),
  outage: () => outage(quick ? 2 : 60),
  pressure: () => pressure(quick ? 2 : 20),
  // These two are measurements, which a busy machine would spoil.
  ...(!quick && { propagation: () => propagation(40), soak: () => soak(30, seed) }),
};

Rig.isSplit = values.split;
await begin(values.split ? 'Faults, with the roles apart' : 'Faults', false, Rig.needsServer);
for (const [name, run] of Object.entries(FAULTS)) if (!positionals.length || positionals.includes(name)) await run();
