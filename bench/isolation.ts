// How much of its throughput a healthy skill keeps while another hangs on every call.
// Usage: npx tsx bench/isolation.ts [SECONDS]
import { setTimeout as sleep } from 'node:timers/promises';
import { addKey } from '@/lib/testing/people';
import { startServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { load, perSecond, WARM_UP_SECONDS } from './load';
import { begin, percentile, report } from './measure';

const SECONDS = Number(process.argv[2] ?? 15);
const ROUNDS = 3;
const HANGING_CALLS_A_SECOND = 100;

await begin('One skill hangs');
const server = await startServer({
  skills: {
    ...skillFiles('healthy', {}, ECHO),
    ...skillFiles('hanging', { read_only: true, timeout_ms: 3000 }, 'export default () => new Promise(() => {});'),
  },
});
const { headers } = await addKey(server, 'agent');
const url = `${server.url}/api/v1/execute`;
const healthy = { url, headers, bodies: [{ skill: 'healthy', input: {} }] };
await load(healthy, WARM_UP_SECONDS);

const shares: number[] = [];
while (shares.length < ROUNDS) {
  const alone = perSecond(await load(healthy, SECONDS));
  const calls: Promise<unknown>[] = [];
  const body = JSON.stringify({ skill: 'hanging' });
  const send = (): number => calls.push(fetch(url, { method: 'POST', headers, body }).then((answer) => answer.json()));
  const caller = setInterval(send, 1000 / HANGING_CALLS_A_SECOND);
  const beside = perSecond(await load(healthy, SECONDS));
  clearInterval(caller);
  await Promise.all(calls);
  await server.api('POST', '/skills/hanging/reset');
  await sleep(2000);
  report('Alone', alone, 'calls/s');
  report(`Beside ${calls.length} calls that hang`, beside, 'calls/s');
  shares.push(beside / alone);
}
await server.stop();
report(`Throughput kept, median of ${ROUNDS}`, percentile(shares, 0.5), '', { atLeast: 0.8 });
