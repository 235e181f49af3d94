import { once } from 'node:events';
import { request } from 'node:http';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { socketFolder } from '@/lib/platform/data-folder';
import { runCli } from '@/lib/testing/cli';
import { effectsFolder } from '@/lib/testing/effects';
import { makeFolder } from '@/lib/testing/files';
import { addKey, addPerson } from '@/lib/testing/people';
import { rescan, says, ship } from '@/lib/testing/releases';
import { type SplitServer, startSplit } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

it.each([
  [['--role', 'gateway'], /needs DATABASE_URL/],
  [['--role', 'admin'], /Give gateway, control or worker/],
  [['--workers', '0'], /whole number from 1 to 64/],
  [['--role', 'worker', '--workers', '2'], /needs the role gateway/, 'postgres://127.0.0.1/unused'],
])('refuses serve %s', async (args, message, DATABASE_URL = undefined) => {
  const { code, output } = await runCli(['serve', ...args], { DATABASE_URL, SKILLOPS_DATA_DIR: makeFolder() });
  expect([code, output]).toEqual([1, expect.stringMatching(message)]);
});

describe('control, a worker and three gateways on one port', () => {
  const GATEWAYS = ['first', 'gateway-2', 'gateway-3'];
  const effects = effectsFolder();
  let split: SplitServer;
  beforeAll(async () => {
    const skills = {
      ...skillFiles('say', {}, says('old')),
      ...skillFiles('charge', {}, effects.handler('charge')),
      ...skillFiles('wire', { requires_approval: true }, effects.handler('wire')),
    };
    split = await startSplit({ skills, env: effects.env }, GATEWAYS.length);
  });
  afterAll(() => Promise.all([split.gateway.stop(), split.worker.stop()]).then(() => split.control.stop()));

  /** The kernel chooses who takes a connection to the port, so this goes to one gateway's own socket. */
  async function send(gateway, route, body, { authorization } = { authorization: `Bearer ${split.gateway.token}` }) {
    const socketPath = path.join(socketFolder(split.gateway.dataDir), gateway);
    const headers = { authorization, 'x-forwarded-for': '127.0.0.1' };
    const sent = request({ socketPath, method: body ? 'POST' : 'GET', path: `/api/v1${route}`, headers }).end(
      JSON.stringify(body),
    );
    return json((await once(sent, 'response'))[0]);
  }
  const onEach = (route, body?, headers?) => Promise.all(GATEWAYS.map((name) => send(name, route, body, headers)));

  it('gives each role its own routes', async () => {
    const { gateway, control, worker } = split;
    const { headers } = await addPerson(gateway, 'author', 'author@example.com');
    expect((await gateway.api('POST', '/execute', { skill: 'say' }, headers)).body.data).toBe('old');
    expect((await control.execute('say')).data).toBe('old');
    expect((await worker.api('POST', '/execute', { skill: 'say' })).body.detail).toMatch(/--role/);
    const metrics = await fetch(`${worker.url}/metrics`, { headers: { authorization: `Bearer ${worker.token}` } });
    expect([metrics.status, (await fetch(`${worker.url}/readyz`)).status]).toEqual([200, 200]);
  });

  it('runs a call with an idempotency key once', async () => {
    const answers = await onEach('/execute', { skill: 'charge', input: { order: 1 }, idempotency_key: 'once' });
    expect(answers.map(({ data }) => data?.id)).toEqual(GATEWAYS.map(() => 'charge-id'));
    expect(effects.lines()).toEqual(['charge 1']);
  });

  it('holds a call once, and runs it once when all approve it at the same moment', async () => {
    const { headers } = await addKey(split.control, 'agent');
    const call = { skill: 'wire', input: { order: 2 }, idempotency_key: 'held' };
    await expect
      .poll(() => onEach('/execute', { skill: 'say' }, headers))
      .toMatchObject(GATEWAYS.map(() => ({ ok: true })));
    const ids = new Set((await onEach('/execute', call, headers)).map(({ approval_id }) => approval_id));
    expect(ids.size).toBe(1);
    await onEach(`/approvals/${[...ids][0]}/approve`, {});
    await expect.poll(() => onEach('/execute', call, headers)).toMatchObject(GATEWAYS.map(() => ({ ok: true })));
    expect(effects.lines().filter((line) => line.startsWith('wire'))).toEqual(['wire 2']);
  });

  it('ends a revoked key on all', async () => {
    const { id, headers } = await addKey(split.control, 'agent');
    const answers = () => onEach('/execute', { skill: 'say' }, headers);
    await expect.poll(answers).toMatchObject(GATEWAYS.map(() => ({ ok: true })));
    await split.gateway.api('DELETE', `/keys/${id}`);
    await expect.poll(answers).toMatchObject(GATEWAYS.map(() => ({ status: 401 })));
  });

  it("counts every gateway's calls once in the guard and in /metrics, and withdraws once", async () => {
    const { gateway, control } = split;
    async function counted() {
      const answer = await fetch(`${gateway.url}/metrics`, { headers: { authorization: `Bearer ${gateway.token}` } });
      return Number(/^skillops_call_duration_seconds_count\{skill="say"\} (\d+)/m.exec(await answer.text())?.[1] ?? 0);
    }
    async function release(code) {
      const [review] = await rescan(control, skillFiles('say', {}, code));
      await ship(control, review.id, { percent: 50 });
      const { rollout } = (await control.api('GET', '/skills/say')).body;
      await expect.poll(() => onEach('/skills/say')).toMatchObject(GATEWAYS.map(() => ({ rollout })));
      const before = await counted();
      for (let round = 0; round < 30; round++) await onEach('/execute', { skill: 'say' });
      expect((await counted()) - before).toBe(90);
      return async () => (await control.api('GET', `/rollouts/${rollout.id}`)).body;
    }
    const healthy = await release(says('new'));
    await expect.poll(() => healthy().then(({ stable, candidate }) => stable.calls + candidate.calls)).toBe(90);
    await expect
      .poll(await release('export default () => { throw new Error(); };'))
      .toMatchObject({ status: 'withdrawn' });
    expect((await control.api('GET', '/audit?action=rollout.withdrawn')).body.items).toHaveLength(1);
  });

  it('serves agents while control and the worker are down, and says so for the rest', async () => {
    const { gateway } = split;
    await Promise.all([split.control.stop('SIGKILL'), split.worker.stop('SIGKILL')]);
    expect((await gateway.execute('charge', { order: 3 })).ok).toBe(true);
    expect((await gateway.api('POST', '/route', { query: 'wire' })).status).toBe(200);
    expect((await gateway.api('GET', '/tools')).body.items).toHaveLength(3);
    expect((await gateway.api('GET', '/keys')).body).toMatchObject({ status: 503, code: 'not_ready' });
  });
});
