// A no-op skill over REST beside a bare node:http echo, the time of a second start, and idle memory.
// Usage: npx tsx bench/gateway.ts [SECONDS]
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import autocannon from 'autocannon';
import { killOwned, spawnOwned } from '@/lib/platform/processes';
import { addKey, addPerson } from '@/lib/testing/people';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { begin, percentile, report, timed, treeMegabytes } from './measure';

const SECONDS = Number(process.argv[2] ?? 60);
const WARM_UP_SECONDS = 5;
const BODY = JSON.stringify({ skill: 'noop', input: { order_id: 'ORD202601010001' } });
const BARE_ECHO = `
  const server = http.createServer((request, response) => {
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk)).on('end', () => {
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify(JSON.parse(Buffer.concat(chunks))));
    });
  }).listen(0, '127.0.0.1', () => console.log(String(server.address().port)));`;

function load(url: string, duration: number, headers: Record<string, string> = {}): Promise<autocannon.Result> {
  return autocannon({ url, duration, headers, method: 'POST', body: BODY, connections: 32 });
}

async function bareThroughput(): Promise<number> {
  const echo = spawnOwned(process.execPath, ['-e', BARE_ECHO], { stdio: ['ignore', 'pipe', 'inherit'] });
  const url = `http://127.0.0.1:${Number(await once(echo.stdout as NodeJS.ReadableStream, 'data'))}`;
  await load(url, WARM_UP_SECONDS);
  const [seconds, result] = await timed(() => load(url, SECONDS));
  killOwned(echo);
  return result['2xx'] / seconds;
}

/** Waits until Postgres holds at least this many successful calls, and gives their number. */
async function stored(server: TestServer, atLeast: number): Promise<number> {
  for (let last = -1, idle = 0; idle < 50; await sleep(100)) {
    const [row] = await server.sql(
      `SELECT sum(calls)::int AS n FROM rollups WHERE width = 900 AND skill = '' AND error_code = ''`,
    );
    if (row?.n >= atLeast) return row?.n;
    [last, idle] = [row?.n, row?.n === last ? idle + 1 : 0];
  }
  throw new Error('Some calls failed or were never logged.');
}

async function throughput(): Promise<void> {
  const bare = await bareThroughput();
  const parameters = { order_id: { type: 'string', required: true, pattern: '^ORD[0-9]{12}$' } };
  const server = await startServer({ skills: skillFiles('noop', { parameters }, ECHO), console: true });
  const { headers } = await addKey(server, 'agent');
  const url = `${server.url}/api/v1/execute`;
  const warm = await load(url, WARM_UP_SECONDS, headers);
  await sleep(1000);
  const before = await stored(server, warm['2xx']);
  const [seconds, result] = await timed(async () => {
    const result = await load(url, SECONDS, headers);
    await stored(server, before + result['2xx']);
    return result;
  });
  await server.stop();
  report('Bare node:http echo', bare, 'calls/s');
  report('No-op skill, until its logs are in Postgres', result['2xx'] / seconds, 'calls/s');
  report('  p50', result.latency.p50, 'ms');
  report('  p99', result.latency.p99, 'ms');
  report('  wait for the last logs', seconds - result.duration, 's');
  report('  as a share of the echo', result['2xx'] / seconds / bare, '', { atLeast: 0.15 });
}

async function startAndIdle(): Promise<void> {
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
}

await begin('The gateway');
await throughput();
await startAndIdle();
