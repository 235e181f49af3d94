// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are a flow's expressions

import { once } from 'node:events';
import { existsSync, readFileSync, renameSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { sha256 } from '@/lib/domain/skill/digest';
import { runCli } from '@/lib/testing/cli';
import { freshDatabase } from '@/lib/testing/database';
import { makeFolder } from '@/lib/testing/files';
import { addKey } from '@/lib/testing/people';
import { startPostgres } from '@/lib/testing/postgres';
import { rescan, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

const [FIRST, SECOND, THIRD] = ['first', 'second', 'third'].map((name) => `the ${name} key of these tests`);
const [VALUE, BOT, TOKEN] = ['stored-value-1', '/bot/private-path', 'private-pass'];
const INPUT = { phone: 'private-phone \0' };
const parameters = { phone: { type: 'string', sensitive: true } };
const skills = {
  ...skillFiles(
    'reads',
    { secrets: ['API_KEY'] },
    "import { hash } from 'node:crypto'; export default () => hash('sha256', process.env.API_KEY);",
  ),
  ...skillFiles('plain', {}, ECHO),
  ...skillFiles('texts', { parameters }, ECHO),
  ...skillFiles('exits', { parameters }, 'export default (input) => (process.env.HEALED ? input : process.exit(1));'),
  ...skillFiles('waits', { parameters, requires_approval: true }, ECHO),
  ...skillFiles('flows', { parameters, steps: [{ skill: 'texts', input: '${input}' }] }),
  ...skillFiles('sticks', { parameters, steps: [{ skill: 'exits', input: '${input}' }] }),
};
const env = { API_KEY: 'from-the-variable-1', SKILLOPS_SKILL_ENV: 'HEALED' };

const posts = [];
const receiver = createServer((request, response) =>
  response.end('', () => posts.push(request.headers['x-user-token'] ?? request.url)),
);
beforeAll(() => once(receiver.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => receiver.close());

let server: TestServer;
const get = async (route, on = server) => (await on.api('GET', route)).body;
const store = (on = server) => on.api('PUT', '/secrets/API_KEY', { value: VALUE });
const keyed = (skill, key = 'once', on = server) =>
  on.execute(skill, skill === 'plain' ? { n: 1 } : INPUT, { idempotency_key: key });
const addWebhook = () =>
  server.api('POST', '/webhooks', { name: 'Bot', url: `http://127.0.0.1:${receiver.address().port}${BOT}` });
const testWebhook = async (on = server) =>
  (await on.api('POST', `/webhooks/${(await get('/webhooks', on)).items[0].id}/test`)).body;
const changeKey = (more = {}, ...flags) => runCli(['secrets', 'change-key', ...flags], { ...server.env, ...more });
let agent: Awaited<ReturnType<typeof addKey>>;
const held: Record<string, string> = {};
async function hold(name, skill) {
  const call = { skill, input: INPUT, idempotency_key: name };
  const { body } = await server.api('POST', '/execute', call, { ...agent.headers, 'x-user-token': TOKEN });
  held[name] = body.approval_id;
}
const approve = (name, on = server) => on.api('POST', `/approvals/${held[name]}/approve`);
const request = async (name) => (await server.api('GET', `/approvals/${held[name]}`, undefined, agent.headers)).body;

async function stored() {
  const columns = [
    'value FROM secrets',
    'url FROM webhooks',
    'secret FROM webhooks',
    'answer::text FROM keyed_calls',
    'state::text FROM flow_runs',
    'coalesce(sealed, unsealed) FROM approvals',
  ];
  return (await server.sql(`SELECT ${columns.join(' UNION ALL SELECT ')}`)).flatMap(Object.values).sort().join('\n');
}
const PRIVATE = /private-p|whsec_|stored-value/;
const keysInUse = async () => [...new Set((await stored()).match(/(?<=enc1:)\w+/g))];

async function expectAllToWork(on = server) {
  expect((await on.execute('reads')).data).toBe(sha256(VALUE));
  for (const skill of ['texts', 'flows'])
    expect(await keyed(skill, 'once', on)).toMatchObject({ replayed: true, data: INPUT });
  expect([(await testWebhook(on)).status, posts.at(-1)]).toEqual(['delivered', BOT]);
}

describe('with a Postgres server', () => {
  let postgres: Awaited<ReturnType<typeof startPostgres>> | undefined;
  beforeAll(async () => {
    postgres = process.env.TEST_DATABASE_URL ? undefined : await startPostgres();
    server = await startServer({ skills, env: { ...env, ...(postgres && (await freshDatabase(postgres.url))) } });
  });
  afterAll(() => server.stop().then(() => postgres?.remove()));

  it('with no key, only storing a secret is refused', async () => {
    expect((await store()).body).toMatchObject({ status: 409, detail: expect.stringContaining('SKILLOPS_SECRET_KEY') });
    await addWebhook();
    for (const skill of ['plain', 'texts', 'flows', 'sticks']) await keyed(skill);
    agent = await addKey(server, 'agent');
    await hold('before the key', 'waits');
    expect(await keyed('texts')).toMatchObject({ replayed: true, data: INPUT });
    expect((await testWebhook()).status).toBe('delivered');
    expect([await keysInUse(), existsSync(path.join(server.dataDir, 'secret.key'))]).toEqual([[], false]);
  });

  it('encrypts what was stored before the key, once no server of an earlier release is left', async () => {
    await server.sql("INSERT INTO leases VALUES ('earlier', 'other', now() + interval '1 hour', '[]')");
    server = await server.restart({ SKILLOPS_SECRET_KEY: FIRST });
    await Promise.all([addWebhook(), keyed('texts', 'beside'), keyed('flows', 'beside')]);
    expect(await keysInUse()).toEqual([]);
    expect((await store()).status).toBe(200);
    await server.sql("DELETE FROM leases WHERE id = 'earlier'");
    await expect.poll(stored).not.toMatch(PRIVATE);
    await Promise.all([addWebhook(), keyed('texts', 'later'), keyed('flows', 'later'), keyed('sticks', 'later')]);
    const remote = { url: `http://127.0.0.1:${receiver.address().port}/`, forward_headers: ['X-User-Token'] };
    const files = skillFiles('as_user', { parameters, remote, requires_approval: true });
    await ship(server, (await rescan(server, files))[0].id);
    for (const name of ['runs', 'waiting', 'approved']) await hold(name, 'as_user');
    expect(await stored()).not.toMatch(PRIVATE);
    expect(await stored()).toContain('"data":{"n":1}');
    await expectAllToWork();
  });

  it('a server with the wrong key says so, uses no variable in place of a secret, and overwrites nothing', async () => {
    const before = await stored();
    const wrong = await server.replica({ SKILLOPS_SECRET_KEY: THIRD });
    const advice = expect.stringContaining('Correct SKILLOPS_SECRET_KEY');
    expect(wrong.output()).toEqual(advice);
    expect(await get('/secrets', wrong)).toMatchObject({
      items: [{ readable: false }],
      key: { state: 'wrong', problem: advice },
    });
    expect((await wrong.execute('reads')).error.message).toEqual(advice);
    expect((await keyed('texts', 'once', wrong)).error).toMatchObject({ code: 'OUTCOME_UNKNOWN', message: advice });
    expect((await keyed('plain', 'once', wrong)).replayed).toBe(true);
    expect((await testWebhook(wrong)).error).toEqual(advice);
    const [run] = (await get('/flow-runs?status=attention', wrong)).items;
    for (const { body } of [
      await store(wrong),
      await wrong.api('POST', `/flow-runs/${run.id}/retry`),
      await approve('runs', wrong),
    ])
      expect(body).toMatchObject({ status: 409, detail: advice });
    expect(await get(`/approvals/${held.runs}`, wrong)).toMatchObject({ status: 'pending', cannot_approve: advice });
    await wrong.stop();
    expect(await stored()).toBe(before);
  });

  it('changes the key whole or not at all, and only when every running server has the new one', async () => {
    const [before, [oldId]] = [await stored(), await keysInUse()];
    const [refused, mistaken] = await Promise.all([
      changeKey({ SKILLOPS_NEW_SECRET_KEY: SECOND }),
      changeKey({ SKILLOPS_SECRET_KEY: THIRD }, '--discard-unreadable'),
    ]);
    expect(mistaken).toEqual({ code: 1, output: expect.stringContaining('A running server has the key') });
    expect(refused).toEqual({ code: 1, output: expect.stringContaining('2 of 2 running server processes') });
    server = await server.restart({ SKILLOPS_NEW_SECRET_KEY: SECOND, HEALED: 'yes' });
    await server.sql("ALTER TABLE audit_events ADD CONSTRAINT cut_off CHECK (action <> 'secret.key_changed')");
    expect([(await changeKey()).code, await stored()]).toEqual([1, before]);
    await server.sql('ALTER TABLE audit_events DROP CONSTRAINT cut_off');

    let [isBusy, sent] = [true, 0];
    const traffic = (async () => {
      for (; isBusy; await sleep(25)) expect((await keyed('texts', `busy ${sent++}`)).ok).toBe(true);
    })();
    expect((await changeKey()).code).toBe(0);
    isBusy = false;
    await traffic;
    expect(await keysInUse()).toEqual([expect.not.stringContaining(oldId)]);
    const replica = await server.replica({ SKILLOPS_SECRET_KEY: SECOND, SKILLOPS_NEW_SECRET_KEY: '' });
    await expectAllToWork(replica);
    for (const name of ['runs', 'before the key']) await approve(name, replica);
    await expect.poll(() => posts).toContain(TOKEN);
    await expect.poll(async () => (await request('before the key')).result?.data).toEqual(INPUT);
    await server.api('PUT', '/secrets/API_KEY', { value: 'for-every-replica-1' });
    await expect.poll(async () => (await replica.execute('reads')).data).toBe(sha256('for-every-replica-1'));
    await replica.stop();
    const [run] = (await get('/flow-runs?status=attention')).items;
    await server.api('POST', `/flow-runs/${run.id}/retry`);
    await expect.poll(() => keyed('sticks', 'later')).toMatchObject({ replayed: true, data: INPUT });
  });

  it('goes on after a key that is lost for good, without what it encrypted', async () => {
    server = await server.restart({ SKILLOPS_SECRET_KEY: THIRD, SKILLOPS_NEW_SECRET_KEY: '' });
    await server.sql("UPDATE approvals SET state = 'approved' WHERE id = $1", [held.approved]);
    expect((await changeKey({ SKILLOPS_NEW_SECRET_KEY: THIRD })).output).toContain('add --discard-unreadable');
    expect((await changeKey({}, '--discard-unreadable')).output).toContain('given up: 1 in secrets, 6 in webhooks');
    await expect.poll(() => get('/secrets')).toMatchObject({ items: [{ readable: false }], key: { state: 'ready' } });
    expect((await server.execute('reads')).error.message).toContain('API_KEY cannot be decrypted');
    await store();
    expect((await server.execute('reads')).data).toBe(sha256(VALUE));
    expect((await keyed('texts')).error.code).toBe('OUTCOME_UNKNOWN');
    for (const name of ['waiting', 'approved'])
      await expect.poll(async () => (await request(name)).result?.error.code).toBe('APPROVAL_EXPIRED');
    expect((await request('before the key')).result).toMatchObject({ ok: true, data: { phone: '[masked]' } });
    const [run] = (await get('/flow-runs?status=attention')).items;
    await server.api('POST', `/flow-runs/${run.id}/settle`, { happened: false });
    await expect.poll(async () => (await get(`/flow-runs/${run.id}`)).status).toBe('failed');
  });
});

describe('with embedded Postgres', () => {
  let file: string;
  beforeAll(async () => {
    server = await startServer({ skills, env: { ...env, DATABASE_URL: undefined, ...(await freshDatabase('')) } });
    file = path.join(server.dataDir, 'secret.key');
  });
  afterAll(() => server.stop());

  it('makes its own key, keeps it out of a backup, and changes it while serving', async () => {
    await Promise.all([store(), addWebhook(), keyed('texts'), keyed('flows')]);
    expect(await stored()).not.toMatch(PRIVATE);
    const [key, backup] = [readFileSync(file, 'utf8').trim(), path.join(makeFolder(), 'backup')];
    expect((await runCli(['backup', backup], server.env)).output).toContain(`Keep a copy of ${file}`);
    expect(String(gunzipSync(readFileSync(backup)))).not.toContain(key);
    expect((await changeKey()).output).toContain(`The new key is in ${file}`);
    expect(readFileSync(file, 'utf8')).toMatch(new RegExp(`^(?!${key})\\S{43}\n$`));
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  it('makes no other key when its own is missing, and heals when that is put back', async () => {
    renameSync(file, `${file}.away`);
    server = await server.restart();
    expect([existsSync(file), (await get('/secrets')).key.state]).toEqual([false, 'missing']);
    expect(server.output()).toContain('put secret.key back');
    renameSync(`${file}.away`, file);
    await store();
    await expectAllToWork();
  });
});
