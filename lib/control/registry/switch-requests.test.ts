import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { runCli } from '@/lib/testing/cli';
import { makeFolder, writeFiles } from '@/lib/testing/files';
import { addKey } from '@/lib/testing/people';
import { rescan, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

const classesOf = (...names) =>
  names.map((name) => `class ${name}:\n    "Use to ${name}."\n    def execute(self): return 1\n`).join('');
const manifestOf = (...names) => names.map((name) => `- { module: shop, class_name: ${name} }\n`).join('');
const indexOf = (enabled) => ({ 'registry/index.yaml': `skills:\n  - { name: listed, enabled: ${enabled} }\n` });

let server: TestServer;
beforeAll(async () => {
  server = await startServer({
    env: { SKILLOPS_REVIEW_REQUIRES: 'tests' },
    skills: {
      ...skillFiles('lamp'),
      ...skillFiles('listed'),
      ...skillFiles('resting', { enabled: false }),
      ...indexOf(true),
    },
  });
});
afterAll(() => server.stop());

const isOn = async (name) => (await server.api('GET', `/skills/${name}`)).body.enabled;
const turn = (name, enabled) => server.api('PATCH', `/skills/${name}`, { enabled });
const requests = async () =>
  (await server.api('GET', '/switch-requests')).body.items.map(({ skill, cause }) => `${skill} ${cause}`);

describe('the enabled flag', () => {
  it.each([
    ['lamp', (enabled) => skillFiles('lamp', { enabled })],
    ['listed', indexOf],
  ])('of %s switches off at once, and on only with an operator', async (name, files) => {
    await rescan(server, files(false));
    expect((await server.execute(name)).error.code).toBe('SKILL_DISABLED');
    expect((await server.api('GET', `/skills/${name}/history`)).body.items[0]).toMatchObject({
      action: 'skill.disabled',
      after: { origin: 'folder' },
    });
    await rescan(server, files(true));
    await rescan(server, {});
    expect([await isOn(name), await requests()]).toEqual([false, [`${name} enabled`]]);
    await turn(name, true);
    expect([await isOn(name), await requests()]).toEqual([true, []]);
  });

  it("never undoes the console's switch while it stays the same, even when the skill is edited", async () => {
    await turn('resting', true);
    await turn('lamp', false);
    await rescan(server, skillFiles('resting', { enabled: false, summary: 'Edited' }));
    expect([await isOn('resting'), await isOn('lamp'), await requests()]).toEqual([true, false, []]);
    await turn('lamp', true);
  });

  it('says nothing while the index cannot be read', async () => {
    await rescan(server, { 'registry/index.yaml': 'skills: [{' });
    expect([await isOn('listed'), await isOn('lamp')]).toEqual([true, true]);
    await rescan(server, indexOf(true));
    expect([await isOn('resting'), await requests()]).toEqual([true, []]);
  });

  it.each([100, 10])('keeps a new skill off through a first release at %i percent', async (percent) => {
    const [review] = await rescan(server, skillFiles(`new_${percent}`, { enabled: false }));
    await ship(server, review.id, { percent });
    expect([await isOn(`new_${percent}`), await requests()]).toEqual([false, []]);
  });

  it('switches nothing after an upgrade, and asks about a skill that runs against its flag', async () => {
    await turn('lamp', false);
    await server.sql('UPDATE sources SET enabled = NULL, requested = NULL');
    await rescan(server, {});
    expect([await isOn('resting'), await isOn('lamp'), await requests()]).toEqual([true, false, ['resting disabled']]);
    await turn('resting', true);
    await rescan(server, {});
    expect(await requests()).toEqual([]);
  });
});

it('a class that leaves the manifest waits for an operator, until it is back or they answer', async () => {
  const shop = {
    'shop.py': classesOf('Buy', 'Sell'),
    'skills.yaml': manifestOf('Buy', 'Sell'),
    'tests/test_shop.py': '',
  };
  for (const id of new Set((await rescan(server, shop)).map(({ id }) => id))) await ship(server, id);
  await rescan(server, { 'skills.yaml': manifestOf('Buy') });
  expect([await isOn('sell'), await requests()]).toEqual([true, ['sell removed']]);
  await rescan(server, { 'skills.yaml': manifestOf('Buy', 'Sell') });
  expect(await requests()).toEqual([]);
  await rescan(server, { 'skills.yaml': manifestOf('Buy') });
  await turn('sell', true);
  await rescan(server, {});
  expect(await requests()).toEqual([]);
});

it('a review that requires tests takes a test beside the folder, or scenarios in it', async () => {
  const reviews = await rescan(server, { ...skillFiles('one', {}, ECHO), ...skillFiles('two', {}, ECHO) });
  const unmet = async ({ id }) => (await server.api('GET', `/reviews/${id}`)).body.changes[0].unmet;
  expect(await Promise.all(reviews.map(unmet))).toEqual([['tests'], ['tests']]);
  expect((await server.api('POST', `/reviews/${reviews[0].id}/approve`, { comment: 'Fine.' })).status).toBe(409);
  await rescan(server, { 'tests/one.test.ts': '', 'two/scenarios.yaml': '- { name: Works, expect: {} }' });
  expect(await Promise.all(reviews.map(unmet))).toEqual([[], []]);
});

it("a push switches off only with an operator's key, and reports a class that left its manifest", async () => {
  const folder = makeFolder({
    ...skillFiles('pushed'),
    'shop.py': classesOf('Pack', 'Ship'),
    'skills.yaml': manifestOf('Pack', 'Ship'),
    'tests/test_shop.py': '',
  });
  const [author, operator] = [await addKey(server, 'author'), await addKey(server, 'operator')];
  async function push({ key }, files, dir = folder) {
    writeFiles(folder, files);
    return (await runCli(['push', dir], { SKILLOPS_URL: server.url, SKILLOPS_KEY: key })).output;
  }
  for (const id of new Set((await push(author, {})).match(/rev_\w+/g))) await ship(server, id);

  const changes = { ...skillFiles('pushed', { enabled: false }), 'skills.yaml': manifestOf('Pack') };
  expect(await push(author, changes)).toContain('pushed: waits for an operator to switch it off');
  expect([await isOn('pushed'), await requests()]).toEqual([true, ['pushed disabled', 'ship removed']]);

  // A push of one skill's folder says nothing of the others.
  await push(operator, skillFiles('pushed'), `${folder}/pushed`);
  expect(await requests()).toEqual(['ship removed']);
  expect(await push(operator, { ...changes, 'skills.yaml': manifestOf('Pack', 'Ship') })).toContain('switched off');
  expect([await isOn('pushed'), await requests()]).toEqual([false, []]);
});
