// Measures how many OpenTelemetry spans a second reach Postgres, and what that does to the latency of calls.
// On Linux, BENCH_CPU=node also gives the CPU time of each process, and BENCH_CPU=all that of a Postgres on this machine.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import type { ReadableSpan } from '@opentelemetry/sdk-trace-base';
import { chatSpan, encodeSpans, newTraceId, postSpans, toolSpan } from '@/lib/testing/otlp';
import { addKey } from '@/lib/testing/people';
import { treeOf } from '@/lib/testing/processes';
import { startServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { chunksOf, groupBy, sumOf } from '@/lib/util/collections';
import { begin, percentile, report, timed } from './measure';

const SPANS = Number(process.env.BENCH_SPANS ?? 100_000);
/** The default of the SDKs' batch processors. */
const BATCH = 512;
const SENDERS = 4;
const TOOLS = 20;
const SYSTEM_PROMPT = 'You help the customers of a shop, and you use tools to do so. '.repeat(32);

function callAt(trace: string, index: number, start: number, parent?: ReadableSpan): ReadableSpan {
  const attributes = { 'gen_ai.tool.call.result': JSON.stringify({ status: 'shipped', parcel: `P${index}` }) };
  const error = index % 50 ? undefined : 'There is no such order.';
  return toolSpan(
    trace,
    `tool_${index % TOOLS}`,
    { order: `ORD${index}`, full: true },
    { start, parent, error, attributes },
  );
}

/** Each makes the spans of one trace, in the order in which they end. */
const SHAPES: Record<string, (index: number, start: number) => ReadableSpan[]> = {
  'Agent runs (2 calls, 2 model turns and a root)'(index, start) {
    const [trace, attributes] = [
      newTraceId(),
      { 'gen_ai.conversation.id': `chat-${index}`, 'user.id': `user-${index % 5000}` },
    ];
    const turn = (at: number, ms: number, parent?: ReadableSpan) =>
      chatSpan(trace, `Where is my order ORD${index}?`, { start: start + at, ms, parent, attributes }, SYSTEM_PROMPT);
    const root = turn(0, 900);
    const calls = [0, 1].map((step) => callAt(trace, 2 * index + step, start + 400 + 30 * step, root));
    return [turn(1, 390, root), ...calls, turn(500, 390, root), root];
  },
  'Tool calls only, each in its own trace': (index, start) => [callAt(newTraceId(), index, start)],
};

/** Linux only: the seconds of CPU that a process has used. */
function cpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? [];
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

await begin('OpenTelemetry spans, as gzipped protobuf, counted until they are in Postgres', false);
const names = Array.from({ length: TOOLS }, (_, index) => `tool_${index}`);
// Half of the tools are registered, and half of those are also served, so their spans are compared with the gateway's log.
const skills = Object.assign(
  skillFiles('echo', {}, ECHO),
  ...names.slice(0, 5).map((name) => skillFiles(name, {}, ECHO)),
  ...names.slice(5, 10).map((name) => skillFiles(name, { remote: 'elsewhere' })),
);
const server = await startServer({ skills, program: 'bin/skillops.js' });
const { key } = await addKey(server, 'agent');
const stored = async (): Promise<number> =>
  Number((await server.sql("SELECT count(*) FROM spans WHERE source = 'external'"))[0]?.count);

async function isSpoolEmpty(): Promise<boolean> {
  const metrics = await fetch(`${server.url}/metrics`, { headers: { authorization: `Bearer ${server.token}` } });
  return /otlp_spool_bytes 0\n/.test(await metrics.text());
}

/** Gives the number of 429s. */
async function sendAll(bodies: Buffer<ArrayBuffer>[]): Promise<number> {
  let refusals = 0;
  async function sender(): Promise<void> {
    for (let body = bodies.shift(); body; body = bodies.shift()) {
      const answer = await postSpans(server.url, key, body, { 'content-encoding': 'gzip' });
      const text = await answer.text();
      if (answer.status === 200 && !text) continue;
      if (answer.status !== 429) throw new Error(`${answer.status}: ${text}`);
      refusals++;
      bodies.unshift(body);
      await sleep(1000 * Number(answer.headers.get('retry-after')));
    }
  }
  await Promise.all(Array.from({ length: SENDERS }, sender));
  while (!(await isSpoolEmpty())) await sleep(200);
  return refusals;
}

/** The part that each process belongs to, and its CPU time so far. A connection that closes during a run is missed. */
async function readCpu(): Promise<Map<number, { part: string; seconds: number }>> {
  const { BENCH_CPU } = process.env;
  if (!BENCH_CPU) return new Map();
  const others = 'SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()';
  const parts = {
    'the server': treeOf(server.child.pid).slice(0, 1),
    'the decoder': treeOf(server.child.pid).filter(({ command }) => command.includes('otlp-decoder')),
    Postgres: BENCH_CPU === 'all' ? await server.sql(others) : [],
  };
  return new Map(
    Object.entries(parts).flatMap(([part, all]) => all.map(({ pid }) => [pid, { part, seconds: cpuSeconds(pid) }])),
  );
}

async function measure(label: string, count: number, withCalls: boolean): Promise<void> {
  const spans: ReadableSpan[] = [];
  const began = Date.now() - 60_000;
  for (let index = 0; spans.length < count; index++)
    spans.push(...(SHAPES[label]?.(index, began + spans.length / 5) ?? []));
  const calls = spans.filter(({ attributes }) => attributes['gen_ai.tool.name']).length;
  const bodies = [...chunksOf(spans, BATCH)].map((batch) => gzipSync(encodeSpans(batch)));
  const [before, cpuBefore] = [await stored(), await readCpu()];

  let isDone = false;
  const sending = timed(() => sendAll(bodies)).finally(() => {
    isDone = true;
  });
  const latencies: number[] = [];
  while (withCalls && !isDone) {
    latencies.push(1000 * (await timed(() => server.execute('echo', {})))[0]);
    await sleep(20);
  }
  const [seconds, refusals] = await sending;
  if ((await stored()) - before !== calls) throw new Error('The log does not hold each call exactly once.');
  if (count < SPANS) return;
  const target = process.env.TEST_DATABASE_URL && !withCalls ? { atLeast: 5000 } : undefined;
  report(
    withCalls ? '  the same, beside a call every 20 ms' : label,
    spans.length / seconds,
    `spans/s, ${refusals} refusals`,
    target,
  );
  if (withCalls)
    report(
      '  latency of those calls',
      percentile(latencies, 0.5),
      `ms at p50, ${percentile(latencies, 0.99).toFixed(1)} at p99`,
    );
  if (withCalls) return;
  for (const [part, all] of groupBy(await readCpu(), ([, { part }]) => part)) {
    const used = sumOf(all.map(([pid, { seconds }]) => seconds - (cpuBefore.get(pid)?.seconds ?? 0)));
    report(`  CPU of ${part}`, (1e6 * used) / spans.length, 'µs a span');
  }
}

try {
  await server.execute('echo', {});
  for (const label of Object.keys(SHAPES)) {
    await measure(label, SPANS / 10, false);
    await measure(label, SPANS, false);
    await measure(label, SPANS, true);
  }
} finally {
  await server.stop();
}
