import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import { makeClock } from '@/lib/testing/clock';
import { addKey, addMember } from '@/lib/testing/people';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

const HANDLER = 'export default ({ fail }) => { if (fail) throw new Error("No."); return {}; };';
const parameters = {
  type: 'object',
  properties: { fail: { type: 'boolean' }, pin: { type: 'string', sensitive: true } },
};
const clock = makeClock();
let offset = 0;
function wait(ms: number): void {
  offset += ms;
  clock.set(Date.now() + offset);
}

let server: TestServer;
beforeAll(async () => {
  const skills = {
    ...skillFiles('lamp', { description: 'Mends broken lamps.', parameters }, HANDLER),
    ...skillFiles('rug', { description: 'Removes stains from rugs.', parameters }, HANDLER),
    ...skillFiles(
      'tidy',
      { description: 'Tidy up.' },
      'export default async (_, ctx) => { for (const [name, fail] of [["lamp", true], ["rug", false]]) await ctx.call(name, { fail }).catch(() => {}); return {}; };',
    ),
  };
  server = await startServer({ skills, env: clock.env });
});
afterAll(() => server.stop());

const inbox = async () => (await server.api('GET', '/misses')).body;
const idsOf = (misses) => misses.map(({ id }) => id);
const listed = async () =>
  (await inbox()).items
    .map(({ signal, query, chosen, expected, guess }) => [signal, query, chosen, expected, guess])
    .reverse();
const route = (trace_id, query) => server.api('POST', '/route', { trace_id, query, top_k: 1 });
const call = (trace_id, skill, query?, input = {}) => server.execute(skill, input, { trace_id, query });
const report = (trace_id, expect_skill, headers?) =>
  server.api('POST', '/feedback', { trace_id, outcome: 'wrong_skill', expect_skill }, headers);
const confirm = (ids, expect_skill, more = {}, headers?) =>
  server.api('POST', '/misses/confirm', { ids, expect_skill, ...more }, headers);
const undo = (id, headers?) => server.api('DELETE', `/misses/decisions/${id}`, undefined, headers);
const cases = async () => (await server.api('GET', '/evals/cases')).body.items;
const FAIL = { fail: true };

beforeEach(async () => {
  await inbox();
  await server.sql('DELETE FROM spans; DELETE FROM feedback; DELETE FROM eval_cases; DELETE FROM miss_decisions');
});

it('finds each signal once, with its own query, in a trace of many turns', async () => {
  await call('a:1', 'lamp', 'broken lamp');
  await route('a:1', 'stains on my lamp shade');
  await call('a:1', 'lamp', undefined, FAIL);
  await call('a:1', 'rug');
  await route('a:1', 'mend my lamp');
  await call('a:1', 'rug');
  await route('a:1', 'xyzzy');
  await call('a:1', 'rug', 'quux');
  await route('a:1', 'mend broken lamps');
  await report('a:1', 'tidy');
  await call('a:1', 'lamp', 'lamp oil on the floor', FAIL);
  await call('a:1', 'rug', 'lamp oil on the floor');
  await report('a:1', 'rug');
  await call('bare', 'lamp', undefined, FAIL);
  await call('bare', 'rug');
  expect(await listed()).toEqual([
    ['switched', 'stains on my lamp shade', 'lamp', null, 'rug'],
    ['not_recalled', 'mend my lamp', 'rug', null, 'rug'],
    ['no_skill', 'xyzzy', null, null, null],
    ['not_recalled', 'quux', 'rug', null, 'rug'],
    ['wrong_skill', 'mend broken lamps', 'lamp', 'tidy', null],
    ['wrong_skill', 'lamp oil on the floor', 'lamp', 'rug', null],
    ['switched', null, 'lamp', null, 'rug'],
  ]);
  expect(await cases()).toEqual([]);

  const first = (await server.api('GET', '/misses?limit=4')).body;
  const rest = (await server.api('GET', `/misses?cursor=${encodeURIComponent(first.next_cursor)}`)).body;
  expect([...first.items, ...rest.items]).toEqual((await inbox()).items);
  wait(15 * 86_400_000);
  expect(await listed()).toEqual([]);
});

it('sees no miss in ordinary work, in trials, or in feedback from another key', async () => {
  await call('nested', 'tidy');
  await call('other request', 'lamp', 'broken lamp', FAIL);
  await call('other request', 'rug', 'rug stains');
  for (const [skill, input] of [['lamp', FAIL], ['rug'], ['lamp']]) await call('retried', skill, undefined, input);
  await route('prepared', 'broken lamp');
  await call('prepared', 'rug');
  await call('prepared', 'lamp', undefined, FAIL);
  for (const query of ['broken lamp', 'rug stains']) await route('two searches', query);
  await call('two searches', 'lamp');
  await call('later', 'lamp', undefined, FAIL);
  wait(60_000);
  await call('later', 'rug');
  await server.execute('lamp', {}, { trace_id: 'dry', query: 'quux', dry_run: true });
  await report('dry', 'rug');
  await route('playground', 'xyzzy');
  const agent = await addKey(server, 'agent');
  await report('nested', 'rug', agent.headers);
  expect(await listed()).toEqual([['no_skill', 'xyzzy', null, null, null]]);
  await server.sql("UPDATE spans SET source = 'sample' WHERE trace_id = 'playground'");
  expect((await inbox()).groups).toMatchObject([{ sample: true }]);
  await server.sql("UPDATE spans SET source = 'playground' WHERE trace_id = 'playground'");
  expect(await listed()).toEqual([]);
  expect((await server.api('GET', '/misses', undefined, agent.headers)).status).toBe(403);
});

it('groups similar queries by size, and never across skills', async () => {
  const said = [
    ['wine on my carpet', 'rug'],
    ['wine on my carpet', 'rug'],
    ['red wine on the carpet', 'rug'],
    ['wine on my carpet', 'tidy'],
  ];
  for (const [index, [query, skill]] of said.entries()) {
    await call(`g${index}`, 'lamp', query);
    await report(`g${index}`, skill);
  }
  for (const query of ['明天天气怎么样', '北京明天的天气']) await route(query, query);
  const { groups, open } = await inbox();
  expect(groups.map(({ count, expected, queries }) => [count, expected, queries.map(({ query }) => query)])).toEqual([
    [3, 'rug', ['wine on my carpet', 'red wine on the carpet']],
    [2, null, ['北京明天的天气', '明天天气怎么样']],
    [1, 'tidy', ['wine on my carpet']],
  ]);
  expect([open, (await server.api('GET', '/misses/count')).body.open]).toEqual([6, 6]);
});

it('a confirmed miss becomes a masked case, which keeps the wrong choice until that is expected', async () => {
  await call('m', 'lamp', 'my pin is 918273, wash the mat', { pin: '918273' });
  await report('m', 'rug');
  const ids = idsOf((await inbox()).items);
  const viewer = await addKey(server, 'viewer');
  expect((await confirm(ids, 'rug', {}, viewer.headers)).status).toBe(403);
  expect((await confirm([...ids, 'made up'], 'rug')).body.detail_code).toBe('misses.changed');
  const answers = await Promise.all([confirm(ids, 'rug', { query: 'other words' }), confirm(ids, 'rug')]);
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);
  const [stored] = await cases();
  const query = 'my pin is [masked], wash the mat';
  expect(stored).toMatchObject({ query, expect_skill: 'rug', wrong_choice: 'lamp' });
  expect(await inbox()).toMatchObject({ items: [], groups: [] });

  for (const [expect_skill, wrong_choice] of [
    ['tidy', 'lamp'],
    ['lamp', null],
  ]) {
    await server.api('PUT', `/evals/cases/${stored.id}`, { query, expect_skill });
    expect(await cases()).toMatchObject([{ id: stored.id, expect_skill, wrong_choice }]);
  }
});

it('a miss that happens again is shown, and its case is replaced only on request', async () => {
  const miss = async (trace) => {
    wait(1000);
    await call(trace, 'lamp', 'wash the mat');
    await report(trace, 'rug');
  };
  await miss('first');
  await server.api('POST', '/misses/dismiss', { ids: idsOf((await inbox()).items) });
  expect(await listed()).toEqual([]);
  await miss('second');
  expect((await inbox()).groups).toMatchObject([{ state: 'open', count: 1 }]);
  const old = { query: 'wash the mat', expect_skill: 'tidy', expect_params: { room: 'Hall' } };
  await server.api('POST', '/evals/cases', { cases: [old] });
  expect(await listed()).toEqual([]);
  await miss('third');
  const { items, groups, open } = await inbox();
  expect([open, groups]).toMatchObject([0, [{ state: 'known', case_skill: 'tidy', expected: 'rug', count: 1 }]]);

  expect((await confirm(idsOf(items), 'rug')).body.detail_code).toBe('evals.query_taken');
  const { id } = (await confirm(idsOf(items), 'rug', { replace: true })).body;
  expect(await cases()).toMatchObject([{ expect_skill: 'rug', expect_params: null }]);
  await undo(id);
  expect(await cases()).toMatchObject([{ ...old, wrong_choice: null }]);
});

it('a skill that users want stays listed until its cases expect a skill', async () => {
  await route('w', 'xyzzy');
  const ids = idsOf((await inbox()).items);
  await confirm(ids, null);
  await route('w again', 'xyzzy');
  expect(await inbox()).toMatchObject({ items: [], groups: [{ state: 'wanted', fits_no_skill: true, count: 2 }] });
  expect((await confirm(ids, 'rug')).body.detail_code).toBe('misses.decided');
  expect((await confirm(ids, 'rug', { replace: true })).body).toMatchObject({ cases: 1, feedback: 0 });
  expect((await inbox()).groups).toEqual([]);
});

it('confirming a miss blames no call that was right', async () => {
  await call('r', 'lamp', 'broken lamp');
  await route('r', 'xyzzy');
  await route('r', 'mend my lamp');
  await call('r', 'rug');
  expect((await confirm(idsOf((await inbox()).items), 'rug')).body).toMatchObject({
    cases: 2,
    feedback: 1,
    wrong_choice: 'lamp',
  });
  expect(await server.sql('SELECT kind, query FROM feedback JOIN spans ON id::text = span_id')).toEqual([
    { kind: 'route', query: 'xyzzy' },
  ]);
  expect((await server.api('GET', '/traces?feedback=wrong_skill')).body.items).toEqual([]);
});

it('a confirmed guess becomes feedback on its own call, which counts only when Undo has ended', async () => {
  await call('s', 'lamp', 'wash the mat', FAIL);
  await call('s', 'rug', 'wash the mat');
  await call('s', 'lamp', 'broken lamp');
  const { items } = await inbox();
  const ids = idsOf(items);
  const blamed = async () => idsOf((await server.api('GET', '/traces?feedback=wrong_skill')).body.items);
  async function counted() {
    expect((await server.api('GET', '/reports/current')).status).toBe(200);
    return (await server.sql('SELECT counted FROM feedback')).map((row) => row.counted);
  }

  const author = await addKey(server, 'author');
  const byAuthor = (await confirm(ids, 'rug', {}, author.headers)).body;
  expect(byAuthor).toMatchObject({ cases: 1, feedback: 0 });
  expect((await undo(byAuthor.id)).status).toBe(404);
  await undo(byAuthor.id, author.headers);

  const mistake = (await confirm(ids, 'tidy')).body;
  expect(await counted()).toEqual([false]);
  await undo(mistake.id);
  expect([await counted(), await cases(), (await inbox()).items]).toEqual([[], [], items]);

  const { id } = (await confirm(ids, 'rug')).body;
  wait(61_000);
  expect([await counted(), await blamed(), await listed()]).toEqual([[true], [items[0].span_id], []]);
  expect((await undo(id)).body.detail_code).toBe('misses.too_late');
});

it('finds a switch though the model words the query differently, but not across two requests', async () => {
  await call('reworded', 'lamp', 'clean the stains on my rug', FAIL);
  await call('reworded', 'rug', 'Rug stains, please clean.');
  await call('two', 'lamp', 'broken lamp', FAIL);
  await call('two', 'rug', 'stains on the rug');
  expect(await listed()).toEqual([['switched', 'clean the stains on my rug', 'lamp', null, 'rug']]);
});

it('feedback with a span_id is about that call, and each call of a long trace can be reported', async () => {
  const calls = [await call('long', 'lamp', 'lamp one'), await call('long', 'lamp', 'lamp two')];
  await call('long', 'lamp', 'lamp three');
  const say = (span_id) =>
    server.api('POST', '/feedback', { trace_id: 'long', span_id, outcome: 'wrong_skill', expect_skill: 'rug' });
  for (const { span_id } of [...calls, ...calls]) await say(span_id);
  expect(await listed()).toEqual(['lamp one', 'lamp two'].map((query) => ['wrong_skill', query, 'lamp', 'rug', null]));
  expect((await server.api('GET', '/traces?feedback=wrong_skill')).body.items).toHaveLength(2);
  expect((await say('not a span')).body.warnings).toEqual([expect.stringContaining('span_id was ignored')]);
});

it('in a session, feedback after a search that found nothing does not blame the call of an earlier request', async () => {
  const session = `mcp_${'a'.repeat(24)}`;
  await call(session, 'lamp', 'broken lamp');
  await route(session, 'zzz');
  await report(session, 'rug');
  expect(await listed()).toEqual([['wrong_skill', 'zzz', null, 'rug', null]]);
  expect((await server.api('GET', '/traces?feedback=wrong_skill')).body.items).toEqual([]);
});

it("an author of one team who only views another reads that team's misses, and cannot decide them", async () => {
  const teams = [
    { name: 'lights', skills: ['lamp'] },
    { name: 'floors', skills: ['rug'] },
  ];
  await server.api('POST', '/owners/teams', { teams });
  const { id, headers } = await addMember(server, 'floors', 'author', 'floors@example.com');
  const setRole = (role) => server.api('PUT', `/teams/lights/members/${id}`, { role });
  await setRole('viewer');
  await call('t', 'lamp', 'broken lamp');
  await report('t');
  const ids = idsOf((await server.api('GET', '/misses', undefined, headers)).body.items);
  const dismiss = async () => (await server.api('POST', '/misses/dismiss', { ids }, headers)).status;
  expect([ids.length, await dismiss(), (await confirm(ids, 'rug', {}, headers)).status]).toEqual([1, 403, 403]);
  await setRole('author');
  expect(await dismiss()).toBe(200);
});
