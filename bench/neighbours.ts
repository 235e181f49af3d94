// An innocent key's latency alone, and beside each careless neighbour. Arguments pick neighbours by name.
import { request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { treeOf } from '@/lib/testing/processes';
import { startServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { getOrCreate, groupBy, sumOf } from '@/lib/util/collections';
import { begin, percentile, report, timed } from './measure';
import { NEIGHBOURS, type Neighbour, VARIANTS } from './neighbours/rows';

const ALONE_MS = 2000;
const REPEAT_MS = 4000;
/** The innocent caller sends one call at a time, with this gap. */
const GAP_MS = 5;
const MEMORY_EVERY_MS = 500;
const [SERVED, REFUSED] = ['served', 'refused with Retry-After'];

const known = { ...NEIGHBOURS, ...VARIANTS };
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(NEIGHBOURS);
const chosen = names.map((name) => {
  if (known[name]) return known[name];
  console.error(`There is no neighbour ${name}. Choose from: ${Object.keys(known).join(', ')}.`);
  return process.exit(2);
});

await begin('Neighbours', false);
const noop = skillFiles('noop', { read_only: true }, 'export default () => null;');
const server = await startServer({ skills: Object.assign(noop, ...chosen.map(({ skills }) => skills)) });
const newKey = async (name: string, role: string): Promise<string> =>
  (await server.api('POST', '/keys', { name, role })).body.key;
const [innocent, careless] = [await newKey('innocent', 'agent'), await newKey('careless', 'operator')];

/** Gives the outcome. Only the start of an answer is decoded, so that a large one does not hold up this process. */
function post(key: string, body: Buffer, path = '/api/v1/execute'): Promise<string> {
  const headers = {
    authorization: `Bearer ${key}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    'mcp-protocol-version': '2025-11-25',
  };
  return new Promise((resolve) => {
    const sent = request(server.url + path, { method: 'POST', headers }, (response) => {
      let head = '';
      response.on('data', (chunk: Buffer) => {
        if (head.length < 2000) head += chunk.toString('utf8', 0, 2000);
      });
      response.on('close', () => {
        if (response.headers['retry-after']) return resolve(REFUSED);
        const code = /"error":\{"code":"?([\w-]+)/.exec(head)?.[1];
        resolve(code ?? (response.statusCode === 200 && response.complete ? SERVED : `HTTP ${response.statusCode}`));
      });
    });
    sent.on('error', ({ message }) => resolve(message)).end(body);
  });
}

/** Calls the no-op skill until `work` has ended. Memory is read between calls. */
async function watch(work: Promise<unknown>, sends = { path: '/api/v1/execute', body: { skill: 'noop' } as object }) {
  const seen = { latencies: [] as number[], failures: 0, ownMegabytes: 0, allMegabytes: 0 };
  const body = Buffer.from(JSON.stringify(sends.body));
  let [isOver, measuredAt] = [false, 0];
  void work.then(() => {
    isOver = true;
  });
  while (!isOver) {
    const [seconds, outcome] = await timed(() => post(innocent, body, sends.path));
    seen.latencies.push(1000 * seconds);
    if (outcome !== SERVED) seen.failures++;
    if (performance.now() - measuredAt > MEMORY_EVERY_MS) {
      const sizes = treeOf(server.child.pid).map(({ megabytes }) => megabytes);
      seen.ownMegabytes = Math.max(seen.ownMegabytes, sizes[0] ?? 0);
      seen.allMegabytes = Math.max(seen.allMegabytes, sumOf(sizes));
      measuredAt = performance.now();
    }
    await sleep(GAP_MS);
  }
  return seen;
}

async function measure({ title, bodies, path, repeats, mustBeServed, innocent: sends }: Neighbour): Promise<void> {
  const encoded = new Map<unknown, Buffer>();
  const requests = bodies().map((body) => getOrCreate(encoded, body, () => Buffer.from(JSON.stringify(body))));
  const alone = percentile((await watch(sleep(ALONE_MS), sends)).latencies, 0.95);
  const outcomes: string[] = [];
  const endsAt = performance.now() + REPEAT_MS;
  const connections = requests.map(async (body) => {
    do outcomes.push(await post(careless, body, path));
    while (repeats && performance.now() < endsAt);
  });
  const [seconds, { latencies, failures, ownMegabytes, allMegabytes }] = await timed(() =>
    watch(Promise.all(connections), sends),
  );
  const counts = [...groupBy(outcomes, String)].map(([outcome, { length }]) => `${length} ${outcome}`);
  console.log(`${title}: ${counts.join(', ')}, in ${seconds.toFixed(1)} s`);
  report("  the innocent key's p95 alone", alone, 'ms');
  report(`  its p95 beside, of ${latencies.length} calls`, percentile(latencies, 0.95) / alone, 'times', { atMost: 5 });
  report('  its worst call', percentile(latencies, 1), 'ms');
  report('  its failures', failures, '', { atMost: 0 });
  const lost = outcomes.filter((outcome) => outcome !== SERVED && outcome !== REFUSED);
  if (mustBeServed) report("  the neighbour's failures", lost.length, '', { atMost: 0 });
  report("  the server's peak memory", ownMegabytes, 'MB');
  report('  with its child processes', allMegabytes, 'MB');
}

try {
  await watch(sleep(2 * ALONE_MS));
  for (const neighbour of chosen) await measure(neighbour);
} finally {
  await server.stop();
}
