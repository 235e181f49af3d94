// A gateway's idle memory, and the processor time of a call with one to four gateways on a port. It needs Linux, and a
// Postgres server in TEST_DATABASE_URL. Usage: npx tsx bench/gateways.ts

import { setTimeout as sleep } from 'node:timers/promises';
import { treeOf } from '@/lib/testing/processes';
import { sumOf } from '@/lib/util/collections';
import { begin, cpuMicroseconds, report } from './measure';
import { load } from './speed/load';
import { callsOf, noOps } from './speed/rest';

const IDLE_MS = 45_000;

await begin('Gateways', false);
const target = await callsOf(noOps(50), 1, {});
const startGateways = (workers: number) =>
  target.server.replica({}, ['--no-console', '--role', 'gateway', '--workers', String(workers)]);
const countSpans = async (): Promise<number> =>
  (await target.server.sql('SELECT count(*)::int AS spans FROM spans'))[0]?.spans;

const idle = await startGateways(1);
await idle.execute('noop_0', { order_id: 'ORD202601010001' });
await sleep(IDLE_MS);
report(`With 50 skills, ${IDLE_MS / 1000} s after a call`, treeOf(idle.child.pid)[0]?.megabytes ?? 0, 'MB', {
  atMost: 150,
});
await idle.stop();

const costs: number[] = [];
for (const workers of [1, 2, 4]) {
  const server = await startGateways(workers);
  // A busier process writes more calls at once, which is cheaper, so each gateway gets the same number of connections.
  const url = target.url.replace(target.server.url, server.url);
  const calls = { ...target, server, url, connections: 32 * workers };
  const used = (): number[] => treeOf(server.child.pid).map(({ pid }) => cpuMicroseconds(pid));
  // Each process compiles its own hot code first.
  await load(calls, 4 * workers);
  const [before, spans] = [sumOf(used()), await countSpans()];
  await load(calls, 8);
  costs.push((sumOf(used()) - before) / ((await countSpans()) - spans));
  report(`--workers ${workers}: gateways and runners, for a call`, costs.at(-1) ?? 0, 'µs');
  await server.stop();
}
report('Four, compared with one', (costs[2] ?? 0) / (costs[0] ?? 0), 'times', { atMost: 1.25 });
await target.server.stop();
