// Every comparison of speed, side by side on loopback.
// Usage: npx tsx bench/speed.ts PEERS [NAME...], where docs/benchmarks.md says what the folder PEERS holds.
import path from 'node:path';
import { begin } from './measure';
import { againstContextForge, againstMcpProxy } from './speed/mcp';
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
  forge: againstContextForge,
  proxy: againstMcpProxy,
  catalogue: largeCatalogue,
  teams: manyTeams,
  background: besideBackgroundWork,
  hanging: besideAHangingSkill,
};

const [peers = '.', ...names] = process.argv.slice(2);
await begin('Speed');
for (const [name, compare] of Object.entries(COMPARISONS))
  if (!names.length || names.includes(name)) await compare(path.resolve(peers));
if (names.includes('earlier')) await againstEarlier(path.resolve(peers));
