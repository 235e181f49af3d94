// What one call of a no-op skill costs in processor time and disk, for planning. It needs Linux, and a Postgres server
// on this machine in TEST_DATABASE_URL. Usage: npx tsx bench/costs.ts

import { treeOf } from '@/lib/testing/processes';
import { sumOf } from '@/lib/util/collections';
import { begin, cpuMicroseconds, report } from './measure';
import { load } from './speed/load';
import { callsOf, noOps } from './speed/rest';

await begin('The costs of a call');
const target = await callsOf(noOps(1));
const { server } = target;
await load(target, 4);

const sum = (pids: number[]): number => sumOf(pids.map(cpuMicroseconds));
async function readings(): Promise<{ calls: number; figures: Record<string, number> }> {
  const [row] = await server.sql(`
    SELECT (SELECT count(*) FROM spans)::float8 AS calls, (pg_current_wal_lsn() - '0/0')::float8 AS wal,
      (SELECT sum(pg_total_relation_size(relid)) FROM pg_partition_tree('spans'))::float8 AS disk,
      ARRAY(SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()) AS backends`);
  const figures = {
    'SkillOps and its runner, µs': sum(treeOf(server.child.pid).map(({ pid }) => pid)),
    "Postgres's backends, µs": sum(row?.backends),
    'Spans with their indexes, bytes': row?.disk,
    'Write-ahead log, bytes': row?.wal,
  };
  return { calls: row?.calls, figures };
}

const before = await readings();
await load(target, 8);
const after = await readings();
for (const [label, value] of Object.entries(after.figures))
  report(label, (value - (before.figures[label] ?? 0)) / (after.calls - before.calls), '');
await server.stop();
