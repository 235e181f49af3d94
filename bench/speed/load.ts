import { setTimeout as sleep } from 'node:timers/promises';
import autocannon from 'autocannon';
import type { TestServer } from '@/lib/testing/server';
import { percentile, report, timed } from '../measure';

export const SECONDS = Number(process.env.BENCH_SECONDS ?? 10);
export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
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
  /** Requests a second, where it is not as many as it takes. */
  rate?: number;
}

export interface Speed {
  perSecond: number;
  p50: number;
  p99: number;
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
function flatOut({ url, headers, body, success }: Target, duration: number): Promise<number[]> {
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
      connections: 32,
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
  const [seconds, latencies] = await timed(async () => {
    const all = await (target.rate ? steady : flatOut)(target, duration);
    if (target.server) await logsStored(target.server);
    return all;
  });
  return { perSecond: latencies.length / seconds, p50: percentile(latencies, 0.5), p99: percentile(latencies, 0.99) };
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
    const speed = { perSecond: median('perSecond'), p50: median('p50'), p99: median('p99') };
    report(`  ${name}`, speed.perSecond, `calls/s; p50 ${speed.p50.toFixed(1)}, p99 ${speed.p99.toFixed(1)} ms`);
    return [name, speed];
  });
  return Object.fromEntries(medians);
}
