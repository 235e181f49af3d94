import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { addKey, addTeamKey } from '@/lib/testing/people';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { FUNCTION_LIMITS } from './schema';

let server: TestServer;
let agent: { id: string; headers: Record<string, string> };
beforeAll(async () => {
  server = await startServer({ skills: { ...skillFiles('greet'), ...skillFiles('bank.refund') } });
  agent = await addKey(server, 'agent');
  for (const name of ['Billing', 'Travel']) await server.api('POST', '/teams', { name });
});
afterAll(() => server.stop());

const takes = (...names) => ({
  type: 'object',
  properties: Object.fromEntries(names.map((name) => [name, { type: 'string' }])),
});
const form = (name, description = 'Use for a thing.', more = {}) => ({
  name,
  description,
  parameters: takes('city'),
  ...more,
});
const report = async (by, ...functions) => (await server.api('POST', '/functions', { functions }, by.headers)).body;
const propose = async (...given) => (await report(agent, form(...given))).reviews[0]?.id;
const get = async (route) => (await server.api('GET', route)).body;
const edit = async (name, changes, from?) =>
  (await server.api('POST', `/skills/${name}/versions`, { changes, from })).body.review_id;
const textsOf = async (by, ...names) =>
  (await server.api('POST', '/functions/texts', { names }, by.headers)).body.functions;
const keyWith = async (limits) => ({
  headers: {
    authorization: `Bearer ${(await server.api('POST', '/keys', { name: 'limited', role: 'agent', ...limits })).body.key}`,
  },
});
const NOTHING = { reviews: [], refused: [] };
const refusal = (words) => ({ reviews: [], refused: [{ message: expect.stringContaining(words) }] });

describe('a change', () => {
  it('is proposed once by processes that start together, and a later start changes nothing', async () => {
    const answers = await Promise.all(Array.from({ length: 20 }, () => report(agent, form('together'))));
    const [review, ...others] = answers.flatMap(({ reviews }) => reviews);
    expect(others).toEqual([]);
    expect(await get(`/reviews/${review.id}`)).toMatchObject({ origin: 'function', status: 'open' });
    expect(await textsOf(agent, 'together')).toEqual([]);
    const { revision } = await get('/switches');
    expect(await report(agent, form('together'))).toEqual(NOTHING);
    expect(await get('/switches')).toEqual({ disabled: [], revision });
    expect((await get('/functions')).items).toMatchObject([{ name: 'together', review_id: review.id }]);
  });

  it('is not undone by old code that runs beside the new', async () => {
    await ship(server, await propose('rolling', 'Old.'));
    const review = await propose('rolling', 'New.');
    for (const text of ['Old.', 'New.', 'Old.']) expect(await propose('rolling', text)).toBeUndefined();
    await ship(server, review);
    expect(await propose('rolling', 'Old.')).toBeUndefined();
    expect(await get('/skills/rolling')).toMatchObject({ description: 'New.', pending: null });
    // A release reads several relations at once, on one connection.
    expect(server.output()).not.toContain('DeprecationWarning');
  });

  it('replaces the one that waits, also when another key reported that', async () => {
    const first = await propose('twice', 'First.');
    const { reviews } = await report(await addKey(server, 'agent'), form('twice', 'Second.'));
    expect((await get(`/reviews/${first}`)).changes).toMatchObject([{ state: 'superseded' }]);
    expect((await get('/skills/twice')).pending.review_id).toBe(reviews[0].id);
  });

  it('stays rejected, until the code changes or a person proposes it again', async () => {
    const review = await propose('unwanted');
    await server.api('POST', `/reviews/${review}/reject`, { comment: 'No.' });
    expect(await report(agent, form('unwanted'))).toEqual(NOTHING);
    await ship(server, (await server.api('POST', `/reviews/${review}/rebase`)).body.id);
    expect(await propose('unwanted', 'Better.')).toMatch(/^rev/);
  });

  it.each(['after', 'before'])('keeps a description that was improved %s the first release', async (when) => {
    const name = `improved_${when}`;
    const first = await propose(name, 'Thin.');
    if (when === 'after') await ship(server, first);
    await ship(server, await edit(name, { description: 'Improved.' }, '1.0.0'));
    expect(await propose(name, 'Thin.')).toBeUndefined();
    await ship(server, await propose(name, 'Thin.', { parameters: takes('city', 'day') }));
    expect(await get(`/skills/${name}`)).toMatchObject({ description: 'Improved.', parameters: takes('city', 'day') });
    const review = await get(`/reviews/${await propose(name, 'Rewritten.', { parameters: takes('city', 'day') })}`);
    expect(review.changes).toMatchObject([{ conflicts: ['description'] }]);
  });
});

describe("an agent's key", () => {
  it("cannot take another source's skill, its tool name, or a name that its own function gave up", async () => {
    const content = btoa(JSON.stringify(form('imported')));
    await server.api('POST', '/import', { content });
    await server.api('POST', `/reviews/${await propose('given_up')}/reject`, { comment: 'No.' });
    const changes = { description: 'Is made here.', remote: 'elsewhere' };
    await ship(server, (await server.api('POST', '/skills', { name: 'given_up', changes })).body.review_id);
    for (const name of ['greet', 'bank_refund', 'imported', 'given_up'])
      expect(await report(agent, form(name, 'Mine.')), name).toMatchObject(refusal('another source'));
    expect((await get('/functions?skill=given_up')).items).toEqual([]);
    expect(await textsOf(agent, 'greet', 'given_up')).toMatchObject([{ name: 'given_up' }]);
  });

  it('proposes only a text, and cannot approve it', async () => {
    const id = await propose('only_text', 'Text.', { remote: { url: server.url }, secrets: ['TOKEN'] });
    expect((await get('/skills/only_text')).definition).toMatchObject({ kind: 'external', secrets: [] });
    expect((await server.api('POST', `/reviews/${id}/approve`, {}, agent.headers)).status).toBe(403);
  });

  it.each(['agent', 'author'])('of a team proposes for that team only (%s)', async (role) => {
    const [billing, travel] = [await addTeamKey(server, 'Billing', role), await addTeamKey(server, 'Travel', role)];
    const name = `pay_${role}`;
    await ship(server, (await report(billing, form(name))).reviews[0].id);
    expect((await get(`/skills/${name}`)).team).toBe('Billing');
    for (const other of [name, 'rolling'])
      expect(await report(travel, form(other, 'Mine.'))).toMatchObject(refusal('another team'));
    expect(await textsOf(travel, name)).toHaveLength(role === 'agent' ? 0 : 1);
  });

  it('keeps within its names, tags and groups', async () => {
    const limited = await keyWith({ skills: ['named'], tags: ['maps'] });
    expect(await report(limited, form('other'))).toMatchObject(refusal('limited to other skills'));
    expect(await report(limited, form('rolling', 'Mine.', { tags: ['maps'] }))).toMatchObject(refusal('another'));
    expect((await report(limited, form('named'), form('tagged', 'Maps.', { tags: ['maps'] }))).reviews).toHaveLength(2);
  });

  it('is bounded for each function and in all, for a day', async () => {
    const key = await addKey(server, 'agent');
    const earlier = (skill, count) =>
      server.sql(`INSERT INTO function_changes SELECT $1, n, $2, '', now() FROM generate_series(1, $3::int) AS n`, [
        skill,
        key.id,
        count,
      ]);
    await earlier('restless', FUNCTION_LIMITS.perFunction - 1);
    expect((await report(key, form('restless', 'At noon.'))).reviews).toHaveLength(1);
    expect(await report(key, form('restless', 'At one.'))).toMatchObject(refusal('20 times'));
    await earlier('many', FUNCTION_LIMITS.perKey - FUNCTION_LIMITS.perFunction - 1);
    expect(await report(key, form('last'), form('beyond'))).toMatchObject({
      reviews: [{ skill: 'last' }],
      refused: [{ name: 'beyond', message: expect.stringContaining('500 changes') }],
    });
    await server.sql(`UPDATE function_changes SET at = at - interval '25 hours'`);
    expect((await report(key, form('beyond'))).reviews).toHaveLength(1);
  });

  it('is told why a function cannot be used, and the rest are proposed', async () => {
    const { reviews, refused } = await report(
      agent,
      form('good'),
      form('good', 'Again.'),
      form('huge', 'x'.repeat(FUNCTION_LIMITS.characters)),
      form('silent', ' '),
      form('typo', 'Typo.', { parameters: { type: 'object', properties: { day: { type: 'strnig' } } } }),
    );
    expect(reviews).toMatchObject([{ skill: 'good' }]);
    expect(refused.map(({ message }) => message)).toEqual(
      ['Two functions', '65536', 'needs a description', 'strnig'].map((words) => expect.stringContaining(words)),
    );
    expect(await report(agent)).toEqual(NOTHING);
  });
});

it("the guard counts only the calls that were shown their own subject's version", async () => {
  await ship(server, await propose('counted'));
  await ship(server, await edit('counted', { description: 'Use for another thing.' }), { percent: 50 });
  const [{ rollout }] = await textsOf(agent, 'counted');
  const own = (await get('/skills/counted?subject=s')).version;
  const row = { trace_id: 't', subject: 's', skill: 'counted', started_at: new Date(), latency_ms: 1, ok: true };
  const executions = [
    { version: own, rollout_id: rollout.id },
    { version: own === '1.0.0' ? '1.0.1' : '1.0.0', rollout_id: rollout.id },
    { version: own, rollout_id: 'earlier' },
    { version: own },
  ].map((shown, latency_ms) => ({ ...row, ...shown, latency_ms }));
  await server.api('POST', '/executions', { executions }, agent.headers);
  expect(await server.sql(`SELECT arm, rollout_id FROM spans WHERE skill = 'counted' ORDER BY latency_ms`)).toEqual([
    { arm: own === '1.0.0' ? 'stable' : 'candidate', rollout_id: rollout.id },
    { arm: 'pinned', rollout_id: null },
    { arm: null, rollout_id: null },
    { arm: null, rollout_id: null },
  ]);
});
