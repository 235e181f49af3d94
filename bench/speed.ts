// Every comparison of speed, side by side on loopback.
// Usage: npx tsx bench/speed.ts PEERS [ROW...] [--seconds 10] [--rounds 3] [--no-console]
// docs/benchmarks.md says what the folder PEERS holds.
import path from 'node:path';
import { begin } from './measure';
import { againstContextForge } from './speed/context-forge';
import { againstNpmProxy, againstRustProxy } from './speed/mcp';
import { PEERS, ROWS, WITH_CONSOLE } from './speed/options';
import {
  againstEarlier,
  againstEcho,
  besideAHangingSkill,
  besideBackgroundWork,
  largeCatalogue,
  manyTeams,
} from './speed/rest';

const COMPARISONS: Record<string, (peers: string) => Promise<void>> = {
  echo: againstEcho,
  rust: againstRustProxy,
  proxy: againstNpmProxy,
  forge: againstContextForge,
  catalogue: largeCatalogue,
  teams: manyTeams,
  background: besideBackgroundWork,
  hanging: besideAHangingSkill,
};

const ALL_ROWS: typeof COMPARISONS = { ...COMPARISONS, earlier: againstEarlier };

const unknown = ROWS.find((row) => !Object.hasOwn(ALL_ROWS, row));
if (unknown) throw new Error(`There is no row ${unknown}. The rows are ${Object.keys(ALL_ROWS).join(', ')}.`);
await begin('Speed', WITH_CONSOLE);
for (const row of ROWS.length ? ROWS : Object.keys(COMPARISONS)) await ALL_ROWS[row]?.(path.resolve(PEERS));
