import { afterAll, beforeAll, expect, it } from 'vitest';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

let server: TestServer;
beforeAll(async () => {
  server = await startServer({ skills: skillFiles('find_order', { tags: ['orders'], group: 'shop' }) });
});
afterAll(() => server.stop());

const create = async (scope = {}) => (await server.api('POST', '/keys', { name: 'bot', role: 'agent', ...scope })).body;
const as = ({ key }) => ({ authorization: `Bearer ${key}` });
const NOTHING = 'This key reaches no skill.';

it.each([
  [{}, undefined, 1],
  [{ tags: ['orders'] }, undefined, 1],
  [{ tags: ['Orders'] }, [NOTHING, 'No released skill has the tag Orders. Did you mean orders?'], 0],
  [{ groups: ['orders'] }, [NOTHING, 'No released skill is in the group orders.'], 0],
  [{ tags: ['billing'], groups: ['shop'] }, ['No released skill has the tag billing.'], 1],
])('a key for %j is made and listed with the warnings %j', async (scope, warnings, reached) => {
  const made = await create(scope);
  const listed = (await server.api('GET', '/keys')).body.items.find(({ id }) => id === made.id);
  expect([made.warnings, listed.warnings]).toEqual([warnings, warnings]);
  expect((await server.api('GET', '/tools', undefined, as(made))).body.items).toHaveLength(reached);
  expect((await server.api('DELETE', `/keys/${made.id}`)).body.warnings).toBeUndefined();
});

it("a key's last call is its own, even if another key has its name", async () => {
  const [ours, namesake] = [await create(), await create()];
  const lastCall = async () => (await server.api('GET', `/keys/${ours.id}`)).body.last_call;
  const call = async (key, skill) => (await server.api('POST', '/execute', { skill }, as(key))).body;
  await call(namesake, 'find_order');
  expect(await lastCall()).toBeNull();
  const { trace_id } = await call(ours, 'no_such_skill');
  await call(namesake, 'find_order');
  expect(await lastCall()).toEqual({
    trace_id,
    skill: 'no_such_skill',
    ok: false,
    error_code: 'SKILL_NOT_FOUND',
    fallback: false,
  });
  await call(ours, 'find_order');
  expect(await lastCall()).toMatchObject({ skill: 'find_order', ok: true, error_code: null });
});
