// The time of a second start, and idle memory.
// Usage: npx tsx bench/startup.ts
import { setTimeout as sleep } from 'node:timers/promises';
import { addPerson } from '@/lib/testing/people';
import { startServer } from '@/lib/testing/server';
import { begin, percentile, report, timed, treeMegabytes } from './measure';

await begin('Starting');
let server = await startServer({ console: true });
const { headers } = await addPerson(server, 'admin', 'admin@example.com');
const starts: number[] = [];
while (starts.length < 5) {
  await server.stop();
  const [seconds, next] = await timed(() => server.restart());
  starts.push(seconds);
  server = next;
}
for (const page of ['skills', 'playground', 'traces', 'settings/keys'])
  await fetch(`${server.url}/${page}`, { headers });
for (const skill of ['query_order', 'track_shipment']) await server.execute(skill, { order_id: 'ORD202601010001' });
await sleep(30_000);
report('A later start on the sample skills, median of 5', percentile(starts, 0.5), 's', { atMost: 5 });
report('Process tree, 30 s after four pages and two calls', treeMegabytes(server.child.pid), 'MB', { atMost: 900 });
await server.stop();
