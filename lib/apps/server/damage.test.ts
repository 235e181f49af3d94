import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import path from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { effectsFolder } from '@/lib/testing/effects';
import { addPerson } from '@/lib/testing/people';
import { rescan, says, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

/** Makes Postgres refuse some subjects' spans, which holds up the log of whichever server made those calls. */
const HOLD_BACK = `
  CREATE OR REPLACE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'The table is broken.'; END $$;
  CREATE TRIGGER refuse BEFORE INSERT ON spans FOR EACH ROW WHEN (new.subject LIKE 'held%') EXECUTE FUNCTION refuse()`;

const effects = effectsFolder();
let server: TestServer;
beforeAll(async () => {
  const skills = Object.assign(
    skillFiles('slow', { timeout_ms: 60_000 }, effects.handler('slow')),
    ...['greet', 'other', 'damaged'].map((name) => skillFiles(name, {}, says('old'))),
  );
  server = await startServer({ skills, env: effects.env });
});
afterAll(() => server.stop());

const get = async (path, on = server) => (await on.api('GET', path)).body;
const failing = (task, on = server) =>
  expect.poll(async () => (await get('/status', on)).failing?.find((one) => one.task === task), { timeout: 40_000 });
const rename = (from, to) => server.sql(`ALTER TABLE ${from} RENAME TO ${to}`);
const spool = (on = server) => path.join(on.dataDir, 'spool');

it('a stored definition that cannot be read stops only its own version, and a person is told', async () => {
  await server.sql(
    `UPDATE versions SET definition = (definition::jsonb || '{"timeout_ms": "soon"}')::json WHERE skill = 'damaged'`,
  );
  server = await server.restart();
  expect((await server.execute('damaged')).error.message).toContain('cannot be read');
  expect(JSON.stringify(await get('/tools'))).not.toContain('damaged');
  expect((await server.api('PATCH', '/skills/other', { enabled: false })).status).toBe(200);
  expect((await server.execute('other')).error.code).toBe('SKILL_DISABLED');
});

it("a guard that cannot see one server's calls says so and waits, and counts them when they come", async () => {
  const other = await server.replica();
  await ship(server, (await rescan(server, { 'greet/handler.ts': says('new') }))[0].id, { percent: 50 });
  await expect.poll(async () => (await get('/skills/greet', other)).rollout).not.toBeNull();
  await server.sql(HOLD_BACK);
  const segments = () => readdirSync(spool(other)).length;
  await other.execute('greet', {}, { subject: 'held and lost' });
  await expect.poll(() => other.output()).toContain('Storing the call log failed');
  for (let call = 0; call < 10; call++) await other.execute('greet', {}, { subject: `held ${call}` });
  await server.execute('greet', {}, { subject: 'logged' });
  const rollout = async () => (await get('/rollouts')).items[0];
  await expect.poll(async () => (await rollout()).assessment.verdict, { timeout: 40_000 }).toBe('cannot_see');
  await failing('store_log').toMatchObject({ cause: expect.stringContaining('The table is broken.') });

  expect(segments()).toBeGreaterThan(1);
  rmSync(path.join(spool(other), readdirSync(spool(other))[0]));
  await expect.poll(other.output).toMatch(/Keeping every call in the log failed: \d+ bytes of .* are gone/);
  await server.sql('DROP TRIGGER refuse ON spans');
  await expect.poll(async () => rollout().then(({ stable, candidate }) => stable.calls + candidate.calls)).toBe(11);
  await expect.poll(async () => (await rollout()).assessment.verdict).not.toBe('cannot_see');
  await failing('store_log').toBeUndefined();
  await other.stop();
});

it('a guard counts on without a server that has vanished, and counts its calls when it is back', async () => {
  const other = await server.replica();
  const [{ id }] = (await get('/rollouts')).items;
  const rollout = () => get(`/rollouts/${id}`);
  const counted = () => rollout().then(({ stable, candidate }) => stable.calls + candidate.calls);
  const folder = readFileSync(path.join(other.dataDir, 'folder-id'), 'utf8');
  await expect
    .poll(() => server.sql('SELECT FROM leases WHERE folder = $1 AND logged_until IS NOT NULL', [folder]))
    .toHaveLength(1);
  await server.sql(HOLD_BACK);
  for (let call = 0; call < 5; call++) await other.execute('greet', {}, { subject: `held late ${call}` });
  await other.stop('SIGKILL');
  // As if that had been a minute ago.
  await server.sql(`UPDATE leases SET renewed_at = renewed_at - interval '1 minute',
      logged_until = logged_until - interval '1 minute' WHERE folder = '${folder}';
    UPDATE rollouts SET started_at = started_at - interval '2 minutes'`);
  await server.execute('greet', {}, { subject: 'after them' });
  await expect.poll(counted).toBe(12);
  expect((await rollout()).assessment.verdict).toBe('cannot_see');

  await server.sql('DROP TRIGGER refuse ON spans');
  const back = await other.restart();
  await expect.poll(counted).toBe(17);
  await expect.poll(async () => (await rollout()).assessment.verdict).not.toBe('cannot_see');
  await back.stop();
  expect([await counted(), await server.sql('SELECT FROM late_calls')]).toEqual([17, []]);
});

it('a damaged version is named in the status until a new one is released', async () => {
  await failing('load_version').toMatchObject({ cause: expect.stringMatching(/^damaged 1\.0\.0: timeout_ms/) });
  const { review_id } = (await server.api('POST', '/skills/damaged/versions', { changes: { timeout_ms: 9000 } })).body;
  await ship(server, review_id);
  expect((await server.execute('damaged')).data).toBe('old');
  await failing('load_version').toBeUndefined();
});

it('calls go on when the spool folder is removed', async () => {
  // Reading the log drains it. Otherwise the next calls could go to a segment that is still open, and vanish with it.
  await get('/traces');
  rmSync(spool(), { recursive: true });
  for (const trace_id of ['first', 'second']) expect((await server.execute('greet', {}, { trace_id })).ok).toBe(true);
  await expect.poll(async () => (await get('/traces/second')).spans).toHaveLength(1);
});

it('a change that this server could not read back is not answered with 200, and holds as soon as it can', async () => {
  await rename('upstreams', 'elsewhere');
  expect((await server.api('PATCH', '/skills/greet', { enabled: false })).body).toMatchObject({
    status: 503,
    code: 'not_applied',
  });
  await rename('elsewhere', 'upstreams');
  await expect.poll(async () => (await server.execute('greet')).error?.code).toBe('SKILL_DISABLED');
});

it('old logs are removed even while the counts for reports cannot be made', async () => {
  const started_at = new Date(Date.now() - 40 * 86_400_000).toISOString();
  const executions = [{ trace_id: 'old', skill: 'greet', started_at, latency_ms: 1, ok: true }];
  await rename('digests', 'elsewhere');
  expect((await server.api('POST', '/executions', { executions })).body.accepted).toBe(1);
  server = await server.restart();
  await expect.poll(async () => (await get('/traces/old')).code).toBe('not_found');
  expect(server.output()).toContain('Removing old data (day_counts) failed');
  await rename('elsewhere', 'digests');
});

it('a stop waits for a call whose caller has gone and for no other request, and a start waits for the stop', async () => {
  const { headers } = await addPerson(server, 'operator', 'operator@example.com');
  const send = (path, more, body, length = body.length) =>
    connect(Number(new URL(server.url).port), '127.0.0.1')
      .on('error', () => {})
      .setNoDelay()
      .once('connect', function () {
        this.write(
          `POST /api/v1${path} HTTP/1.1\r\nHost: localhost\r\n${more}\r\nContent-Length: ${length}\r\n\r\n${body}`,
        );
        this.emit('sent');
      });
  // A page that is closed while its request's session is looked up, and an upload that stalls.
  for (let page = 0; page < 10; page++) {
    const socket = send('/preview', `Cookie: ${headers.cookie}`, '{}');
    socket.once('sent', () => socket.end());
  }
  send('/execute', `Authorization: Bearer ${server.token}`, '{', 100);
  effects.set('hang slow');
  const caller = send('/execute', `Authorization: Bearer ${server.token}`, '{"skill": "slow", "trace_id": "left"}');
  await expect.poll(effects.lines).toEqual(['slow']);
  caller.destroy();

  const stopping = server;
  stopping.child.kill('SIGTERM');
  await expect.poll(stopping.output).toContain('Stopping');
  const next = startServer({ skillsDir: server.skillsDir, env: server.env });
  setTimeout(() => effects.clear('hang slow'), 3000);
  // The grace for running calls is 60 s, and nothing here may use it up.
  await expect.poll(() => stopping.child.exitCode, { timeout: 45_000 }).toBe(0);
  server = await next;
  expect((await get('/traces/left')).spans).toMatchObject([{ ok: true }]);
});
