import { setTimeout as sleep } from 'node:timers/promises';
import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { percentile, report, timed } from '../measure';
import { check, Rig } from './rig';

/** `kill -9` of the server, the database, control with the worker, and a runner in turn, at seeded moments, while calls and changes go on. */
export async function kills(times: number, seed: number): Promise<void> {
  console.log(`kill -9, ${times} times`);
  const random = xoroshiro128plus(seed);
  const rig = await Rig.start();
  const acknowledged: string[] = [];
  let isOver = false;
  const changes = (async () => {
    while (!isOver) {
      const answer = await rig.server
        .api('POST', '/keys', { name: 'made under fire', role: 'agent' })
        .catch(() => null);
      if (answer?.status === 200) acknowledged.push(answer.body.id);
      await sleep(50);
    }
  })();
  await rig.load();
  const recovery = (): Promise<unknown> => {
    const [calls, made] = [rig.count('ok'), acknowledged.length];
    return rig.until('calls and changes', async () => rig.count('ok') > calls + 20 && acknowledged.length > made);
  };
  for (let kill = 0; kill < times; kill++) {
    await sleep(uniformInt(random, 0, 700));
    if (kill % 4 === 0) await rig.killServer();
    else if (kill % 4 === 1) await rig.killDatabase();
    else if (kill % 4 === 2) await rig.killOthers();
    else for (const { pid } of rig.processes('node-runner')) process.kill(pid, 'SIGKILL');
    await recovery();
  }
  isOver = true;
  await changes;
  await rig.audit();
  const [{ kept, audited } = {}] = await rig.server.sql(
    `SELECT count(*) FILTER (WHERE id = ANY($1))::int AS kept, count(*) = (SELECT count(*) FROM audit_events WHERE action = 'key.created') AS audited FROM api_keys`,
    [acknowledged],
  );
  report(`  lost of ${acknowledged.length} acknowledged changes`, acknowledged.length - kept, '', { atMost: 0 });
  report('  calls that failed while control and the worker were down', rig.failedWithoutControl, '', { atMost: 0 });
  check('each change has its audit event', audited, audited);
  await rig.stop();
}

export async function outage(seconds: number): Promise<void> {
  console.log(`The database is away for ${seconds} s`);
  const rig = await Rig.start();
  const { api, execute } = rig.server;
  await rig.load();
  await rig.setDatabaseUp(false);
  const away = sleep(1000 * seconds);
  await rig.until('the server to notice', async () => !(await api('GET', '/status')).body.database_up);
  const [taken, [change, keyed]] = await timed(() =>
    Promise.all([api('PATCH', '/skills/echo', { enabled: false }), execute('echo', {}, { idempotency_key: 'k' })]),
  );
  check('a change is refused, with the cause', change.body.code === 'database_unavailable', change.body);
  check('a call with a key is refused, and not run', keyed.error?.code === 'OVERLOADED', keyed);
  report('  time to refuse both', taken, 's', { atMost: seconds > 2 ? 2 : 10 });
  await away;
  await rig.setDatabaseUp(true);
  await rig.audit();
  report('  calls that failed', rig.failures, '', { atMost: 0 });
  await rig.stop();
}

/** From a switch's acknowledgement on one server to the first refused call on another. */
export async function propagation(times: number): Promise<void> {
  console.log(`A switch reaches a replica, ${times} times`);
  const rig = await Rig.start();
  const other = await rig.server.replica();
  const delays: number[] = [];
  while (delays.length < times) {
    const enabled = delays.length % 2 === 1;
    if (delays.length % 4 > 1 && rig.server.env.DATABASE_URL) await rig.killDatabase();
    await sleep((delays.length * 137) % 400);
    await rig.until(
      'the switch',
      async () => (await rig.server.api('PATCH', '/skills/echo', { enabled })).status === 200,
    );
    const [seconds] = await timed(async () => {
      while ((await other.execute('echo', {}, { dry_run: true })).ok !== enabled) await sleep(5);
    });
    delays.push(seconds);
  }
  report('  median', percentile(delays, 0.5), 's');
  report('  longest', percentile(delays, 1), 's', { atMost: 1 });
  await other.stop();
  await rig.stop();
}
