// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are a flow's expressions
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { effectsFolder } from '@/lib/testing/effects';
import { addKey, addPerson, addTeamKey } from '@/lib/testing/people';
import { rescan, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

const effects = effectsFolder();
let server: TestServer;
beforeAll(async () => {
  const skills = [
    skillFiles(
      'echo',
      {
        description: 'Repeats a zebrafish {"}.',
        parameters: { pin: { type: 'string', sensitive: true }, note: 'string' },
      },
      'export default (input) => (console.log(input.note), input);',
    ),
    skillFiles(
      'boom',
      {},
      'export default ({ note }) => { throw Object.assign(new Error(note), { hint: note, code: note }); };',
    ),
    // Its answers are stored as plain text, where those of `echo` are encrypted.
    skillFiles('plain', {}, ECHO),
    skillFiles('inner', { read_only: true }, ECHO),
    skillFiles('flow', { steps: [{ skill: 'inner', input: { note: '${input.note}' } }] }),
    skillFiles('slow', {}, effects.handler('slow')),
    skillFiles('slow_flow', { steps: [{ skill: 'slow', input: { note: 'step' } }] }),
  ];
  server = await startServer({ skills: Object.assign({}, ...skills), env: effects.env });
});
afterAll(() => server.stop());

const erase = async (user, more = {}) => (await server.api('POST', '/end-users/erase', { user, ...more })).body;
const search = async (user, by?) => (await server.api('GET', `/traces?user=${user}`, undefined, by)).body.items;

/** The tables that hold a text, in any column. */
async function tablesWith(text: string): Promise<string[]> {
  await server.api('GET', '/traces');
  const tables = await server.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1");
  const searches = tables.map(
    ({ tablename }) => `SELECT DISTINCT '${tablename}' AS name FROM "${tablename}" AS row WHERE row::text ILIKE $1`,
  );
  return (await server.sql(`${searches.join(' UNION ')} ORDER BY 1`, [`%${text}%`])).map(({ name }) => name);
}

it('finds traces by their end user, for a viewer too, and also when the name is sensitive', async () => {
  await server.execute('echo', { note: 'one' }, { user: '13800138000' });
  await server.execute('echo', { pin: '13800138000' }, { user: '13800138000' });
  await server.execute('echo', {}, { user: 'someone' });
  const viewer = await addPerson(server, 'viewer', 'viewer@example.com');
  const found = await search('13800138000', viewer.headers);
  expect(found.map(({ user }) => user)).toEqual([expect.stringMatching(/^masked_/), '13800138000']);
  expect((await server.api('GET', '/stats/volume?user=13800138000')).body.production.calls).toBe(2);
  expect(await erase(13800138000)).toMatchObject({ traces: 2, pseudonym: found[0].user });
  expect([await search('13800138000'), await tablesWith('13800138000')]).toEqual([[], []]);
});

it("erases one user's name, payloads and queries from every table, and keeps the counts and all other users", async () => {
  const ada = { user: 'ada-lovelace', subject: 'ada-lovelace', trace_id: 'shared', query: 'private zebrafish' };
  const input = { note: 'private-1' };
  await server.api('POST', '/route', { query: 'private zebrafish', trace_id: 'shared' });
  await server.execute('plain', input, { trace_id: 'shared', idempotency_key: 'without user' });
  for (const skill of ['echo', 'boom', 'flow']) await server.execute(skill, input, { ...ada, idempotency_key: 'once' });
  await server.execute('plain', { note: 'of bob' }, { user: 'bob', trace_id: 'shared', idempotency_key: 'bob' });
  await server.execute('echo', { note: 'of nobody' });
  expect(await tablesWith('private')).toEqual(['flow_runs', 'keyed_calls', 'spans']);
  const figures = () =>
    server.sql('SELECT skill, kind, ok, error_code, error ->> $1 IS NULL AS no_hint FROM spans ORDER BY id', ['hint']);
  const before = await figures();

  expect(await erase(ada.user, { dry_run: true })).toMatchObject({ dry_run: true, traces: 1, spans: 6 });
  expect(await search(ada.user)).toHaveLength(4);
  const { pseudonym } = await erase(ada.user);
  expect([await tablesWith('private'), await tablesWith('lovelace')]).toEqual([[], []]);
  expect(await figures()).toEqual(before);
  expect([await tablesWith('of bob'), await tablesWith('of nobody')]).toEqual([['keyed_calls', 'spans'], ['spans']]);
  const [routing] = (await server.api('GET', '/traces/shared')).body.spans;
  expect(routing.output.candidates[0]).toMatchObject({ name: 'echo' });
  expect(JSON.stringify(routing)).not.toContain('zebrafish');
  expect((await server.api('GET', '/audit?action=end_user.erased')).body.items[0]).toMatchObject({
    target: pseudonym,
    after: { spans: 6 },
  });
  expect(await erase(ada.user)).toMatchObject({ traces: 0, spans: 0 });

  for (const skill of ['echo', 'flow'])
    expect(await server.execute(skill, input, { user: ada.user, idempotency_key: 'once' })).toMatchObject({
      replayed: true,
      error: { code: 'IDEMPOTENCY_CONFLICT', reason: 'ERASED' },
    });
  await server.execute('echo', { note: 'later' }, { user: ada.user });
  expect((await search(ada.user))[0].input_preview).toContain('later');
});

it('erases a call that was still running, and names a flow run that was', async () => {
  effects.set('hang slow');
  const more = { user: 'grace-hopper', idempotency_key: 'slow' };
  const running = ['slow', 'slow_flow'].map((skill) => server.execute(skill, { note: 'in-flight' }, more));
  await expect.poll(effects.lines).toHaveLength(2);
  expect(await erase(more.user)).toMatchObject({ spans: 0, open_runs: [{ skill: 'slow_flow' }] });
  effects.clear('hang slow');
  await Promise.all(running);
  await expect
    .poll(async () => [await tablesWith('in-flight'), await tablesWith('hopper'), await tablesWith('slow-id')])
    .toEqual([[], [], []]);
});

it("a rollout's guard forgets a subject that is the user's name", async () => {
  const [review] = await rescan(server, skillFiles('boom', {}, ECHO));
  await ship(server, review.id, { percent: 50 });
  const agent = await addKey(server, 'agent');
  await server.api('POST', '/execute', { skill: 'boom', user: 'alan-turing', subject: 'alan-turing' }, agent.headers);
  await expect.poll(() => tablesWith('alan-turing')).toEqual(['rollout_subjects', 'spans']);
  await erase('alan-turing');
  expect(await tablesWith('alan-turing')).toEqual([]);
});

it('a routing that is masked again does not bring its query back', async () => {
  await server.api('POST', '/route', { query: 'hidden words 4321', trace_id: 'again' });
  await server.execute('inner', {}, { user: 'alan', trace_id: 'again' });
  await erase('alan');
  await server.execute('echo', { pin: '4321' }, { user: 'other', trace_id: 'again' });
  await expect.poll(() => tablesWith('hidden words')).toEqual([]);
});

it('erases a log of many statements, and the dead letters', async () => {
  const started_at = new Date(Date.now() - 1000).toISOString();
  const executions = Array.from({ length: 2600 }, (_, index) => ({
    skill: 'inner',
    ok: true,
    latency_ms: 1,
    started_at,
    input: { note: 'bulk-note' },
    trace_id: index < 700 ? 'long' : `bulk ${index}`,
    user: index < 550 ? null : 'bulk-user',
  }));
  await server.api('POST', '/executions', { executions });
  const file = path.join(server.dataDir, 'spool/refused.jsonl');
  const line = (trace_id, end_user?) => `${JSON.stringify({ started_at, trace_id, end_user })}\n`;
  writeFileSync(file, line('x', 'bulk-user') + line('x') + line('long') + line('x', 'bob'));
  expect(await erase('bulk-user')).toMatchObject({ traces: 1901, spans: 2600 });
  expect([await tablesWith('bulk-note'), readFileSync(file, 'utf8')]).toEqual([[], line('x', 'bob')]);
});

it('removes the cases that were made from their queries, and names the skills that learnt them', async () => {
  await server.api('POST', '/evals/cases', { cases: [{ query: 'a common question', expect_skill: 'inner' }] });
  const agent = await addKey(server, 'agent');
  for (const query of ['a common question', 'my rare illness']) {
    const { trace_id } = (await server.api('POST', '/execute', { skill: 'inner', user: 'eve', query }, agent.headers))
      .body;
    await server.api('POST', '/feedback', { trace_id, outcome: 'wrong_skill', expect_skill: 'echo' }, agent.headers);
  }
  const miss = (await server.api('GET', '/misses')).body.items.find(({ query }) => query === 'my rare illness');
  await server.api('POST', '/misses/confirm', { ids: [miss.id], expect_skill: 'echo' });
  await server.api('POST', '/evals/runs', {});
  await expect.poll(() => tablesWith('rare illness')).toEqual(['eval_cases', 'eval_runs', 'miss_decisions', 'spans']);
  await ship(server, (await server.api('POST', '/routing/learn', {})).body.review_id);

  expect(await erase('eve')).toMatchObject({
    cases: [{ query: 'my rare illness', expect_skill: 'echo' }],
    learnt_by: ['echo', 'inner'],
  });
  expect(await tablesWith('rare illness')).toEqual(['versions']);
  expect((await server.api('GET', '/evals/cases')).body.items).toMatchObject([{ query: 'a common question' }]);
  for (const page of ['/misses', '/queries', '/evals/runs', '/reports/current']) {
    const { status, body } = await server.api('GET', page);
    expect([page, status, JSON.stringify(body).includes('illness')]).toEqual([page, 200, false]);
  }
});

it("only the install's admin erases, and only a real name", async () => {
  await server.api('POST', '/teams', { name: 'shop' });
  for (const { headers } of [await addKey(server, 'operator'), await addTeamKey(server, 'shop', 'admin')])
    expect((await server.api('POST', '/end-users/erase', { user: 'bob' }, headers)).status).toBe(403);
  for (const user of ['', '[erased]', null]) expect((await erase(user)).status).toBe(400);
  expect(await search('bob')).toHaveLength(1);
});
