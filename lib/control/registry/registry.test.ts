import { rmSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { makeFolder, writeFiles } from '@/lib/testing/files';
import { addKey, addPerson } from '@/lib/testing/people';
import { says } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

const parameters = { zebra: { type: 'string' }, a: { type: 'string' } };

let server: TestServer;
beforeAll(async () => {
  server = await startServer({
    skills: {
      ...skillFiles('base', { version: '1.2.0', parameters }, says('one')),
      ...skillFiles('middle', { dependencies: ['base'] }, says('middle')),
      ...skillFiles('top', { dependencies: ['middle'], parameters }, says('top')),
      ...skillFiles('resting', { enabled: false }),
      ...skillFiles('broken', { dependencies: ['nowhere'] }, says('never')),
    },
  });
});
afterAll(() => server.stop());

const skill = async (name) => (await server.api('GET', `/skills/${name}`)).body;
const names = async (headers?, query = '') =>
  (await server.api('GET', `/skills${query}`, undefined, headers)).body.items.map(({ name }) => name);
const answerOf = async (name) => {
  const { data, error } = await server.execute(name);
  return error?.code ?? data;
};
async function sync(files) {
  writeFiles(server.skillsDir, files);
  return (await server.api('POST', '/sync')).body;
}
const release = ({ skill, version }) => server.api('PUT', `/skills/${skill}/rollout`, { version, percent: 100 });

describe('the first scan', () => {
  it('goes live, leaving a broken skill out with its file and cause', async () => {
    expect(await names()).toEqual(['base', 'middle', 'resting', 'top']);
    expect(await names(undefined, '?limit=2&cursor=base')).toEqual(['middle', 'resting']);
    expect(await skill('base')).toMatchObject({ enabled: true, stage: 'live', version: '1.2.0', rollout: null });
    expect(await answerOf('resting')).toBe('SKILL_DISABLED');
    expect((await server.api('GET', '/problems')).body.items).toMatchObject([
      { file: 'broken/SKILL.md', severity: 'error', message: expect.stringContaining('nowhere') },
    ]);
    expect(server.output()).toContain('broken/SKILL.md');
  });

  it('keeps the order of parameters, the files and who depends on whom', async () => {
    const { tool, dependents, graph, files } = await skill('base');
    expect(Object.keys(tool.parameters.properties)).toEqual(['zebra', 'a']);
    expect(dependents).toEqual(['middle', 'top']);
    expect(graph.edges).toEqual([
      { from: 'middle', to: 'base' },
      { from: 'top', to: 'middle' },
    ]);
    const handler = files.find((file) => file.path.endsWith('handler.ts')).path;
    expect((await server.api('GET', `/skills/base/file?path=${handler}`)).body.content).toBe(says('one'));
    expect((await server.api('GET', '/skills/base/file?path=constructor')).status).toBe(404);
  });
});

it('shows a skill with nearly the same parameters as a look-alike', async () => {
  const { items } = (await server.api('GET', '/skills/base/neighbours')).body;
  expect(items.filter((one) => one.same_parameters.length)).toMatchObject([
    { name: 'top', same_parameters: ['zebra', 'a'] },
  ]);
});

describe('switches', () => {
  it('hold from the next call, and survive a rescan and a restart', async () => {
    const agent = await addKey(server, 'agent');
    await server.api('PATCH', '/skills/top', { enabled: false });
    expect(await answerOf('top')).toBe('SKILL_DISABLED');
    expect(await names(agent.headers)).toEqual(['base', 'middle']);
    await server.api('PATCH', '/skills/resting', { enabled: true });
    expect((await sync({})).reviews).toEqual([]);
    server = await server.restart();
    expect(await answerOf('top')).toBe('SKILL_DISABLED');
    expect((await skill('resting')).enabled).toBe(true);
  });

  it('refuse a misspelt field, where silence would leave the skill on', async () => {
    expect((await server.api('PATCH', '/skills/base', { enable: false })).status).toBe(400);
    expect((await server.api('PATCH', '/skills/nowhere', { enabled: false })).status).toBe(404);
  });

  it('hide a shadow skill from agents, and stop offering a deprecated one', async () => {
    const [agent, author] = [await addKey(server, 'agent'), await addPerson(server, 'author', 'author@example.com')];
    const call = async ({ headers }) => (await server.api('POST', '/execute', { skill: 'middle' }, headers)).body;
    await server.api('PATCH', '/skills/middle', { stage: 'shadow' });
    expect((await call(agent)).error.code).toBe('SKILL_NOT_FOUND');
    expect((await server.api('GET', '/skills/middle', undefined, agent.headers)).status).toBe(404);
    expect((await call(author)).data).toBe('middle');
    await server.api('PATCH', '/skills/middle', { stage: 'deprecated' });
    expect((await call(agent)).data).toBe('middle');
    expect(await names(agent.headers)).not.toContain('middle');
    expect((await server.api('GET', '/skills/base', undefined, agent.headers)).body).toMatchObject({
      definition: null,
      files: [],
    });
  });
});

describe('retiring a skill', () => {
  it('goes through deprecation, names its callers, and keeps its logs', async () => {
    const stage = (name, stage) => server.api('PATCH', `/skills/${name}`, { stage, reason: 'Replaced.' });
    const { trace_id } = await server.execute('resting');
    expect((await stage('resting', 'archived')).body.detail).toContain('Deprecate resting first');
    expect((await stage('middle', 'archived')).body.detail).toContain('still used by top');
    await stage('resting', 'deprecated');
    expect((await server.api('GET', '/skills/resting/callers')).body.items).toMatchObject([
      { caller: 'Admin token', calls: 2 },
    ]);
    await stage('resting', 'archived');
    expect([await names(), await names(undefined, '?archived=true')]).toEqual([['base', 'middle', 'top'], ['resting']]);
    expect(await answerOf('resting')).toBe('SKILL_NOT_FOUND');
    expect((await server.api('GET', `/traces/${trace_id}`)).body.spans).toHaveLength(1);
    expect((await server.api('GET', '/skills/resting/history')).body.items[0]).toMatchObject({
      action: 'skill.staged',
      after: { stage: 'archived', reason: 'Replaced.' },
    });
    await stage('resting', 'live');
    expect(await names()).toContain('resting');
  });

  it('is offered for skills whose folder has gone, even if they depend on each other', async () => {
    for (const name of ['middle', 'top']) rmSync(path.join(server.skillsDir, name), { recursive: true });
    await sync({});
    const gone = (await server.api('GET', '/skills')).body.items
      .filter((one) => one.folder_gone)
      .map(({ name }) => name);
    expect(gone).toEqual(['middle', 'top']);
    expect((await server.api('POST', '/archive', { skills: gone })).status).toBe(200);
    expect(await names()).toEqual(['base', 'resting']);
  });
});

describe('a changed folder', () => {
  it('moves no traffic until it is approved and released', async () => {
    const [review] = (await sync({ 'base/handler.ts': says('two') })).reviews;
    expect(review).toMatchObject({ skill: 'base', version: '1.2.1' });
    expect((await server.api('GET', `/reviews/${review.id}`)).body).toMatchObject({
      status: 'open',
      changes: [{ base_version: '1.2.0', parts: ['code'] }],
    });
    expect((await release(review)).status).toBe(409);
    const verdicts = await Promise.all([1, 2].map(() => server.api('POST', `/reviews/${review.id}/approve`)));
    expect(verdicts.map(({ status }) => status).toSorted()).toEqual([200, 409]);
    expect(await answerOf('base')).toBe('one');
    expect((await release(review)).body).toMatchObject({ version: '1.2.1', pending: null });
    expect(await answerOf('base')).toBe('two');
  });

  it('replaces its own earlier proposal, and is not proposed again once rejected', async () => {
    const [older] = (await sync({ 'base/handler.ts': says('three') })).reviews;
    await server.api('POST', `/reviews/${older.id}/approve`);
    const [newer] = (await sync({ 'base/handler.ts': says('four') })).reviews;
    expect((await release(older)).status).toBe(409);
    await server.api('POST', `/reviews/${newer.id}/reject`, { comment: 'No.' });
    expect((await sync({})).reviews).toEqual([]);
    expect((await sync({ 'base/handler.ts': says('two') })).reviews).toEqual([]);
    expect((await sync({ 'base/handler.ts': says('one') })).reviews).toMatchObject([{ version: '1.2.0' }]);
  });

  it('starts a new skill off, until its first release', async () => {
    const [review] = (await sync(skillFiles('fresh', {}, says('new')))).reviews;
    expect(await skill('fresh')).toMatchObject({ enabled: false, version: null, pending: { status: 'open' } });
    expect(await answerOf('fresh')).toBe('SKILL_DISABLED');
    expect((await server.api('PATCH', '/skills/fresh', { enabled: true })).status).toBe(409);
    await server.api('POST', `/reviews/${review.id}/approve`);
    await release(review);
    expect(await answerOf('fresh')).toBe('new');
  });

  it('changes nothing when it is broken or gone: versions run from the database', async () => {
    expect((await sync({ 'fresh/SKILL.md': '---\nname: fresh\n---' })).problems.map(({ file }) => file)).toContain(
      'fresh/SKILL.md',
    );
    await server.stop();
    rmSync(path.join(server.dataDir, 'versions'), { recursive: true });
    server = await server.restart({ SKILLOPS_SKILLS_DIR: path.join(makeFolder(), 'gone') });
    expect([await answerOf('fresh'), await answerOf('base')]).toEqual(['new', 'two']);
  });

  it('goes live by itself in development', async () => {
    const dev = await startServer({ skills: skillFiles('edited', {}, says('before')), args: ['--dev'] });
    writeFiles(dev.skillsDir, { 'edited/handler.ts': says('after'), ...skillFiles('added', {}, says('added')) });
    await expect
      .poll(async () => [(await dev.execute('edited')).data, (await dev.execute('added')).data])
      .toEqual(['after', 'added']);
    await dev.stop();
  });
});
