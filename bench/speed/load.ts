import { setTimeout as sleep } from 'node:timers/promises';
import autocannon from 'autocannon';
import pidusage from 'pidusage';
import { treeOf } from '@/lib/testing/processes';
import type { TestServer } from '@/lib/testing/server';
import { sumOf } from '@/lib/util/collections';
import { percentile, report, timed } from '../measure';
import { ROUNDS, SECONDS } from './options';

export { ROUNDS, SECONDS };

const WARM_UP_SECONDS = 4;

export interface Target {
  url: string;
  headers?: Record<string, string>;
  /** The body of the nth request. */
  body(index: number): unknown;
  /** Text that only a successful answer holds. */
  success: string;
  /** Its logs must reach Postgres before the clock stops. */
  server?: TestServer;
  /** The process whose CPU time is counted, with its descendants. By default it is the server's. */
  pid?: number;
  /** Requests a second, where it is not as many as it takes. */
  rate?: number;
  connections?: number;
}

export interface Speed {
  perSecond: number;
  p50: number;
  p99: number;
  /** Microseconds of CPU time for each call. */
  cpu: number;
}

async function cpuMsOf({ server, pid = server?.child.pid }: Target): Promise<number> {
  // A process may end before it is read.
  const usages = await Promise.all(treeOf(pid).map((one) => pidusage(one.pid).catch(() => ({ ctime: 0 }))));
  pidusage.clear();
  return sumOf(usages.map(({ ctime }) => ctime));
}

async function logsStored({ url, token }: TestServer): Promise<void> {
  const waiting = () =>
    fetch(`${url}/api/v1/status`, { headers: { authorization: `Bearer ${token}` } }).then((answer) => answer.json());
  while ((await waiting()).spool_bytes) await sleep(50);
}

/** autocannon's own pacing sends each second's requests in one burst. */
async function steady({ url, headers, body, success, rate = 1 }: Target, seconds: number): Promise<number[]> {
  const began = performance.now();
  const calls: Promise<number>[] = [];
  while (calls.length < rate * seconds) {
    await sleep(began + (1000 * calls.length) / rate - performance.now());
    const answer = timed(() =>
      fetch(url, { method: 'POST', headers, body: JSON.stringify(body(calls.length)) }).then((response) =>
        response.text(),
      ),
    );
    calls.push(
      answer.then(([taken, text]) => (text.includes(success) ? 1000 * taken : Promise.reject(new Error(text)))),
    );
  }
  return Promise.all(calls);
}

let sent = 0;
function flatOut({ url, headers, body, success, connections = 32 }: Target, duration: number): Promise<number[]> {
  const latencies: number[] = [];
  let wrong: unknown;
  return new Promise((resolve, reject) => {
    const request: autocannon.Request = {
      method: 'POST',
      setupRequest: (blank) => ({ ...blank, body: JSON.stringify(body(sent++)) }),
      onResponse(_, text) {
        if (!text.includes(success)) wrong = text;
      },
    };
    const options = {
      url,
      duration,
      connections,
      timeout: 60,
      headers: { 'content-type': 'application/json', ...headers },
      requests: [request],
    };
    const run = autocannon(options, (error, { errors }) =>
      error || errors || wrong ? reject(error ?? new Error(`${url} failed: ${wrong ?? errors}`)) : resolve(latencies),
    );
    run.on('response', (_client, _status, _bytes, ms) => latencies.push(ms));
  });
}

export async function load(target: Target, duration = SECONDS): Promise<Speed> {
  const cpuBefore = await cpuMsOf(target);
  const [seconds, latencies] = await timed(async () => {
    const all = await (target.rate ? steady : flatOut)(target, duration);
    if (target.server) await logsStored(target.server);
    return all;
  });
  return {
    perSecond: latencies.length / seconds,
    p50: percentile(latencies, 0.5),
    p99: percentile(latencies, 0.99),
    cpu: (1000 * ((await cpuMsOf(target)) - cpuBefore)) / latencies.length,
  };
}

/** Measures each in turn, several times over, so that the machine's moods fall on all alike. It reports medians. */
export async function sideBySide<Name extends string>(
  sides: Record<Name, (seconds?: number) => Promise<Speed>>,
): Promise<Record<Name, Speed>> {
  const runs = Object.entries<(seconds?: number) => Promise<Speed>>(sides).map(([name, measure]) => ({
    name,
    measure,
    speeds: [] as Speed[],
  }));
  for (const { measure } of runs) await measure(WARM_UP_SECONDS);
  for (let round = 0; round < ROUNDS; round++) for (const { measure, speeds } of runs) speeds.push(await measure());
  const medians = runs.map(({ name, speeds }) => {
    const median = (figure: keyof Speed): number =>
      percentile(
        speeds.map((speed) => speed[figure]),
        0.5,
      );
    const speed = { perSecond: median('perSecond'), p50: median('p50'), p99: median('p99'), cpu: median('cpu') };
    if (!speed.perSecond) throw new Error(`${name} answered no call in ${SECONDS} s.`);
    const cpu = speed.cpu ? `; ${Math.round(speed.cpu)} µs of CPU a call` : '';
    report(`  ${name}`, speed.perSecond, `calls/s; p50 ${speed.p50.toFixed(1)}, p99 ${speed.p99.toFixed(1)} ms${cpu}`);
    return [name, speed];
  });
  return Object.fromEntries(medians);
}
