import { existsSync } from 'node:fs';
import path from 'node:path';
import { strToU8, zipSync } from 'fflate';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { runCli } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { type ModelServer, startModelServer } from '@/lib/testing/model-server';
import { addKey } from '@/lib/testing/people';
import { rescan, ship } from '@/lib/testing/releases';
import { bookStay, checkGuest, DECLINED, HOTEL, REORDERED } from '@/lib/testing/scenario-skills';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { mapValues } from '@/lib/util/collections';

const NAME = 'A declined card frees the room';
const WELCOME = '- { name: A guest is welcome, expect: { data: { welcome: true } } }';
const REAL_WRITE = '- { name: A real write, real: [hold_room], idempotency_key: k, expect: { data: { room: 1 } } }';

let server: TestServer;
let model: ModelServer;
beforeAll(async () => {
  model = await startModelServer();
  const env = { SKILLOPS_LLM_URL: model.url, SKILLOPS_EVAL_MODEL_CALLS: '2' };
  server = await startServer({ skills: { ...HOTEL, 'scenarios.yaml': DECLINED }, env });
  // The last test starts the daily job itself.
  await server.sql("DELETE FROM pgboss.schedule WHERE name = 'run-evals'");
});
afterAll(() => server.stop().then(model.close));

const get = async (path, headers?) => (await server.api('GET', path, undefined, headers)).body;
const post = async (path, body = {}, headers?) => (await server.api('POST', path, body, headers)).body;
const names = async (skill) => (await get(`/scenarios?skill=${skill}`)).items.map(({ scenario }) => scenario.name);
const verdictsOf = ({ items }) => Object.fromEntries(items.map(({ after, verdict }) => [after.name, verdict]));
async function scenariosOf(id, headers?) {
  await expect.poll(async () => (await get(`/reviews/${id}`, headers)).scenarios.status).toBe('done');
  return (await get(`/reviews/${id}`, headers)).scenarios;
}

it('a new scenario needs no review, and a run leaves nothing behind', async () => {
  expect(
    await rescan(server, { 'check_guest/scenarios.yaml': WELCOME, 'hold_room/scenarios.yaml': REAL_WRITE }),
  ).toEqual([]);
  expect(await post('/scenarios/runs')).toMatchObject({ passed: 3, failed: 0, execution: 1, completion: 1 });
  await get('/traces');
  for (const table of ['spans', 'flow_runs', 'keyed_calls'])
    expect(await server.sql(`SELECT FROM ${table}`)).toEqual([]);
  expect(existsSync(path.join(server.dataDir, 'skill-data', 'marks'))).toBe(false);
  const { items } = await get('/scenarios?skill=book_stay');
  expect(items).toMatchObject([{ origin: 'folder', file: 'scenarios.yaml', line: 1, result: { status: 'passed' } }]);
  expect((await server.api('DELETE', `/scenarios/${items[0].id}`)).status).toBe(409);
});

it('a broken flow is caught by a scenario in its review, even if the change removes that scenario', async () => {
  const [{ id }] = await rescan(server, REORDERED);
  const { items } = await scenariosOf(id);
  expect(items).toMatchObject([
    { verdict: 'broken', removed: null, before: { status: 'passed' }, after: { name: NAME } },
  ]);
  expect(items[0].after.reasons[0]).toContain('but got [check_guest, charge_card]');
  expect(await post(`/reviews/${id}/approve`)).toMatchObject({ code: 'needs_comment' });

  const edited = DECLINED.replace('hold_room, charge_card, free_room]', 'charge_card]');
  for (const [text, verdicts] of [
    [edited, ['broken', 'fixed']],
    ['', ['broken']],
  ]) {
    await rescan(server, { 'scenarios.yaml': text });
    const shown = (await scenariosOf(id)).items;
    expect(shown.map(({ verdict }) => verdict)).toEqual(verdicts);
    expect(shown[0].removed).toMatchObject({ by: expect.any(String) });
    expect(await post(`/reviews/${id}/approve`)).toMatchObject({ code: 'needs_comment' });
  }
  expect(await post(`/reviews/${id}/approve`, { comment: 'Payment comes first now.' })).toMatchObject({
    status: 'approved',
  });
  await rescan(server, { ...bookStay(), 'scenarios.yaml': DECLINED });
});

it('unapproved code runs only when an operator asks for it', async () => {
  const mark = path.join(makeFolder(), 'ran');
  const code = `import { writeFileSync } from 'node:fs';\nwriteFileSync(${JSON.stringify(mark)}, '');\nexport default () => ({ welcome: false });`;
  const [{ id }] = await rescan(server, checkGuest(code));
  const [viewer, author] = [(await addKey(server, 'viewer')).headers, (await addKey(server, 'author')).headers];
  const waiting = { 'A guest is welcome': 'skipped', [NAME]: 'passing' };
  for (const headers of [viewer, author, undefined])
    expect(verdictsOf(await scenariosOf(id, headers))).toEqual(waiting);
  expect(verdictsOf(await post(`/reviews/${id}/scenarios`, {}, author))).toEqual(waiting);
  expect(existsSync(mark)).toBe(false);

  expect(await post(`/reviews/${id}/approve`)).toMatchObject({ code: 'needs_comment' });
  expect(existsSync(mark)).toBe(true);
  expect(verdictsOf(await scenariosOf(id, viewer))).toMatchObject({ 'A guest is welcome': 'broken' });
  await rescan(server, checkGuest());
  expect((await get(`/reviews/${id}`)).scenarios.status).toBe('closed');
});

it('a review of an undo runs the flow, and opening a review makes no real write', async () => {
  const { review_id: undo } = await post('/skills/free_room/versions', {
    changes: { parameters: { why: { type: 'string', required: true } } },
  });
  expect(verdictsOf(await scenariosOf(undo))).toMatchObject({ [NAME]: 'broken' });
  const { review_id: id } = await post('/skills/hold_room/versions', { changes: { summary: 'Holds a room' } });
  expect(verdictsOf(await scenariosOf(id))).toEqual({ 'A real write': 'skipped', [NAME]: 'passing' });
  expect(verdictsOf(await post(`/reviews/${id}/scenarios`))).toEqual({ 'A real write': 'passing', [NAME]: 'passing' });
});

it('a skill that is switched off is not run, but may be mocked', async () => {
  await server.api('PATCH', '/skills/check_guest', { enabled: false });
  const { results } = await post('/scenarios/runs');
  await server.api('PATCH', '/skills/check_guest', { enabled: true });
  expect(Object.fromEntries(results.map(({ name, status }) => [name, status]))).toMatchObject({
    'A guest is welcome': 'skipped',
    [NAME]: 'passed',
  });
});

it('a flow that is switched off runs none of its steps', async () => {
  await server.api('PATCH', '/skills/book_stay', { enabled: false });
  const result = await post('/scenarios/try', { text: DECLINED });
  await server.api('PATCH', '/skills/book_stay', { enabled: true });
  expect(result).toMatchObject({ status: 'skipped', calls: expect.not.arrayContaining(['hold_room']) });
});

it('an approval that is refused for another reason runs no scenario', async () => {
  const mark = path.join(makeFolder(), 'ran');
  const code = `import { writeFileSync } from 'node:fs';\nwriteFileSync(${JSON.stringify(mark)}, '');\nexport default () => ({});`;
  const [{ id }] = await rescan(server, checkGuest(code));
  await ship(
    server,
    (await post('/skills/check_guest/versions', { changes: { summary: 'Checks a guest' } })).review_id,
  );
  expect([(await post(`/reviews/${id}/approve`)).code, existsSync(mark)]).toEqual(['stable_moved', false]);
  await rescan(server, checkGuest());
});

it('a scenario that becomes unreadable is reported, and keeps its last good form', async () => {
  await rescan(server, { 'scenarios.yaml': DECLINED.replace('expect', 'expcet') });
  expect((await post('/sync')).problems[0]).toMatchObject({ file: 'scenarios.yaml', line: 10, severity: 'error' });
  expect(await names('book_stay')).toEqual([NAME]);
  await rescan(server, { 'scenarios.yaml': DECLINED });
});

it('a failed call becomes a scenario, with its sensitive values masked', async () => {
  const { trace_id } = await server.execute('book_stay', { nights: 3, card: '87654321' });
  const { text, warnings } = await post('/scenarios/draft', { trace_id });
  expect(text).not.toContain('87654321');
  expect(warnings[0]).toContain('does not validate');
  expect(await post('/scenarios/try', { text })).toMatchObject({ status: 'failed' });
  const filled = text.replace('[masked]', '11112222');
  expect(await post('/scenarios/try', { text: filled })).toMatchObject({
    status: 'passed',
    warnings: [],
    calls: ['check_guest', 'hold_room', 'charge_card', 'free_room'],
  });

  const { id } = await post('/scenarios', { text: filled });
  expect(await post('/scenarios', { text: filled })).toMatchObject({ status: 409 });
  expect((await post('/scenarios', { text: `${filled}  exepct: 1`, replaces: id })).detail).toMatch(
    /^Line \d+: .*exepct/,
  );
  const stale = await post('/scenarios', { text: filled.replace('room: 1', 'room: one'), replaces: id });
  expect(await post('/scenarios', { text: filled, replaces: id })).toMatchObject({ status: 409 });
  const { items } = await get('/scenarios?skill=book_stay');
  expect(items.find((one) => one.id === stale.id)).toMatchObject({
    scenario: { edge: true, expect: { error: 'DECLINED' } },
    warnings: [expect.stringContaining('The mock of hold_room does not fit its returns')],
  });
});

it('a push and an import bring scenarios, and replace only those of their own skills', async () => {
  const filesOf = (skill, name) => ({
    ...skillFiles(skill),
    [`${skill}/scenarios.yaml`]: `- { name: ${name}, expect: {} }`,
  });
  for (const [skill, name] of [
    ['greet', 'First'],
    ['wave', 'Other'],
  ]) {
    const skills = [{ definition: { name: skill, kind: 'instructions', description: 'Says hello.' }, files: {} }];
    await post('/push', {
      skills,
      scenarios: [{ file: 'scenarios.yaml', line: 1, scenario: { name, skill, expect: {} } }],
    });
  }
  expect(await names('greet')).toEqual(['First']);
  const pushed = await runCli(['push', makeFolder(filesOf('greet', 'Second')), '--url', server.url], {
    SKILLOPS_KEY: server.token,
  });
  expect(pushed.code, pushed.output).toBe(0);
  const zip = zipSync(mapValues(filesOf('bow', 'Zipped'), (text) => strToU8(text)));
  const { review_id } = await post('/import', { content: Buffer.from(zip).toString('base64') });
  expect([await names('greet'), await names('wave'), await names('bow')]).toEqual([['Second'], ['Other'], ['Zipped']]);
  expect(verdictsOf(await scenariosOf(review_id))).toEqual({ Zipped: 'passing' });
});

it('a later push removes a scenario that has only a query, and an import brings no real write', async () => {
  const all = async () => (await get('/scenarios')).items.map(({ scenario }) => scenario.name);
  const push = (name, scenarios) =>
    post('/push', {
      skills: [{ definition: { name, kind: 'instructions', description: 'Nods.' }, files: {} }],
      scenarios,
    });
  await push('nod', [{ file: 'scenarios.yaml', line: 1, scenario: { name: 'Routed', query: 'nod', expect: {} } }]);
  await push('blink', []);
  expect(await all()).toContain('Routed');
  await push('nod', []);

  const files = {
    ...skillFiles('shrug'),
    'scenarios.yaml': '- { name: Costly, skill: hold_room, real: [hold_room], expect: {} }',
  };
  const { problems } = await post('/import', {
    content: Buffer.from(zipSync(mapValues(files, (text) => strToU8(text)))).toString('base64'),
  });
  expect(problems).toContainEqual(
    expect.objectContaining({ line: 1, message: expect.stringContaining('"Costly" is not imported') }),
  );
  expect((await all()).filter((name) => name === 'Routed' || name === 'Costly')).toEqual([]);
});

it('the daily job runs the scenarios, keeps to the budget of model calls, and feeds the report', async () => {
  const cases = ['a hotel stay', 'book a hotel', 'stay at a hotel'].map((query) => ({
    query,
    expect_skill: 'book_stay',
    expect_params: { nights: 2 },
  }));
  await post('/evals/cases', { cases });
  model.script = () => ['book_stay', { nights: 2 }];
  await server.sql("UPDATE scenario_runs SET started_at = started_at - interval '7 days'");
  await server.sql("INSERT INTO pgboss.job (name) VALUES ('run-evals')");
  await expect.poll(async () => (await get('/scenarios')).last_run.started_by).toBe('SkillOps');

  expect(model.chats).toHaveLength(2);
  const { offline } = await get('/reports/current');
  expect(offline).toMatchObject([
    { figure: 'selection', offline: { this_week: 1, count: 3 } },
    { figure: 'model_selection', offline: { this_week: 1, count: 2 } },
    { figure: 'model_parameters', offline: { this_week: 1, count: 2 } },
    { figure: 'execution', offline: { last_week: 1, this_week: 0.75, count: 4 }, live: { count: 5 } },
    { figure: 'completion', offline: { last_week: 1, this_week: 0.75 }, live: { this_week: 0, count: 1 } },
  ]);
  expect((await get('/reports/current/export?format=md')).content).toMatch(
    /\| Completion \| 100% \| 75(\.0)?% \(n=4\) \|/,
  );
  expect((await get('/reports/current/export?format=csv')).content).toContain(
    'offline_completion,all,all,1,0.75,-0.25,4',
  );
});
