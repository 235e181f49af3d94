import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { skillFiles } from '@/lib/testing/skills';
import { report } from '../measure';
import { check, Rig } from './rig';

const MEGABYTE = Buffer.alloc(2 ** 20, ' ');

/** The kernel refuses every write to a file, by the server and by embedded Postgres, as it would on a full disk. */
async function fullDisk(rig: Rig, seconds: number): Promise<void> {
  const limit = (size: string): void => {
    for (const { pid } of [...rig.processes('skillops.js'), ...rig.processes('postgres.main')])
      execFileSync('sh', ['-c', `prlimit --pid ${pid} --fsize=${size}: || ! kill -0 ${pid}`], { stdio: 'ignore' });
  };
  limit('0');
  await sleep(1000 * seconds);
  // The server learns of it from a write that fails.
  await rig.server.execute('echo');
  const [{ error }, { body }] = [await rig.server.execute('echo'), await rig.server.api('GET', '/status')];
  check('full disk: calls are refused, with the cause', error?.code === 'OVERLOADED' && !body.taking_calls, [
    error,
    body,
  ]);
  const { status } = await fetch(`${rig.server.url}/readyz`);
  check('full disk: the server is not ready', status === 503, status);
  limit('unlimited');
  await rig.until('calls after a full disk', async () => (await rig.server.execute('echo')).ok);
  await rig.until(
    'the database',
    async () => (await rig.server.api('PATCH', '/skills/echo', { enabled: true })).status === 200,
  );
}

async function slowDatabase(rig: Rig, seconds: number): Promise<void> {
  for (let second = 0; second < seconds; second++) {
    rig.setDatabaseSlow(true);
    await sleep(950);
    rig.setDatabaseSlow(false);
    await sleep(50);
  }
}

/** 200 clients send most of a large body and stop; 30 ask for a large answer and never read it. */
async function slowClients(rig: Rig, seconds: number): Promise<void> {
  const { server } = rig;
  const { port } = new URL(server.url);
  const head = (length: number): string =>
    `POST /api/v1/execute HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer ${server.token}\r\nContent-Length: ${length}\r\n\r\n`;
  const open = () => connect(Number(port), '127.0.0.1').on('error', () => {});
  let refused = 0;
  const senders = Array.from({ length: 200 }, () => {
    const socket = open().once('data', (answer) => {
      refused += Number(String(answer).startsWith('HTTP/1.1 429'));
    });
    for (const part of [head(4e6), MEGABYTE, MEGABYTE, MEGABYTE]) socket.write(part);
    return socket;
  });
  const ask = JSON.stringify({ skill: 'large' });
  const readers = Array.from({ length: 30 }, () => open().pause());
  for (const socket of readers) socket.write(head(ask.length) + ask);
  await sleep(1000 * seconds);
  await rig.until('refusals', async () => refused > 100);
  report('  slow clients: uploads refused past the budget', refused, 'of 200');
  for (const socket of [...senders, ...readers]) socket.destroy();
}

/** Each of these strikes one server in turn, while the same load goes on. */
export async function pressure(seconds: number): Promise<void> {
  console.log(`A slow database, slow clients, a dead upstream, endless printing and a full disk, ${seconds} s each`);
  const dying = createServer((request) => request.socket.resetAndDestroy())
    .listen(0, '127.0.0.1')
    .unref();
  await once(dying, 'listening');
  const rig = await Rig.start(
    {
      ...skillFiles('large', {}, "export default () => 'x'.repeat(3e6);"),
      ...skillFiles('dead', {
        read_only: true,
        remote: { url: `http://127.0.0.1:${(dying.address() as AddressInfo).port}/` },
      }),
      ...skillFiles(
        'chatty',
        { timeout_ms: 1000 * seconds },
        'def run(params):\n    while True:\n        print("x" * 1000)',
      ),
      ...skillFiles(
        'chatty_too',
        { timeout_ms: 1000 * seconds },
        "export default () => { for (;;) console.log('x'.repeat(1000)); };",
      ),
    },
    { maySlowDown: true, workers: 1 },
  );
  const { execute } = rig.server;
  await rig.load();
  await slowDatabase(rig, seconds);
  await slowClients(rig, seconds);
  const codes = new Set<unknown>();
  for (let call = 0; call < 50; call++) codes.add((await execute('dead')).error?.code);
  check('dead upstream: a network error, then the breaker', [...codes].join() === 'NETWORK_UNAVAILABLE,CIRCUIT_OPEN', [
    ...codes,
  ]);
  const printed = await Promise.all([execute('chatty'), execute('chatty_too')]);
  check(
    'endless printing: each call times out',
    printed.every(({ error }) => error?.reason === 'EXTERNAL_TIMEOUT'),
    printed,
  );
  report('  other calls that failed so far', rig.failures, '', { atMost: 0 });
  await fullDisk(rig, seconds);
  await rig.audit();
  await rig.stop();
}
