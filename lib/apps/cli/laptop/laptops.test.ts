import { chmodSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { unzipSync, zipSync } from 'fflate';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { z } from 'zod';
import { sha256 } from '@/lib/domain/skill/digest';
import { packagePath } from '@/lib/platform/paths';
import { run, runCli } from '@/lib/testing/cli';
import { makeFolder, writeFiles } from '@/lib/testing/files';
import { addKey, addTeamKey } from '@/lib/testing/people';
import { rescan, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

const INDEX = '/.well-known/agent-skills/index.json';
const NOTES = {
  'SKILL.md': Buffer.from('---\nname: notes # ours\ndescription: Use to write notes.\neffort: high\n---\nWrite.\n'),
  'scripts/run.sh': Buffer.from('#!/bin/sh\r\necho hi\n'),
  'references/价格 100%.md': Buffer.from('\uFEFFPrices.'),
  'logo.png': Buffer.from([0x89, 0xff, 0, 1]),
};
const DELIVERED = ['deploy', 'house-style', 'notes'];

const dir = makeFolder({ 'mine/SKILL.md': 'Mine.', 'deploy/SKILL.md': 'My own deploy.' });
let server: TestServer;
let device: Awaited<ReturnType<typeof addKey>>;
let hook: typeof device;
beforeAll(async () => {
  const skillsDir = makeFolder({
    ...Object.fromEntries(Object.entries(NOTES).map(([file, bytes]) => [`notes/${file}`, bytes])),
    ...skillFiles('house_style'),
    ...skillFiles('deploy', { 'disable-model-invocation': true }),
    ...skillFiles('inner', { internal: true }),
    ...skillFiles('held', { requires_approval: true }),
    ...skillFiles('code', {}, ECHO),
  });
  chmodSync(path.join(skillsDir, 'notes/scripts/run.sh'), 0o755);
  server = await startServer({
    skillsDir,
    env: { SKILLOPS_LOG_LEVEL: 'debug', SKILLOPS_SECRET_KEY: 'the secret key of the tests for laptops' },
  });
  [device, hook] = [await addKey(server, 'device'), await addKey(server, 'hook')];
});
afterAll(() => server.stop());

const get = (route, headers = {}) => fetch(server.url + route, { headers, redirect: 'manual' });
const namesFor = async ({ key }) => (await (await get(`/k/${key}${INDEX}`)).json()).skills.map(({ name }) => name);
const read = (...parts) => readFileSync(path.join(...parts), 'utf8');
const filesIn = (dir) =>
  Object.fromEntries(Object.keys(NOTES).map((file) => [file, readFileSync(path.join(dir, file))]));
const sync = (dir, ...more) => runCli(['sync', dir, '--url', server.url, ...more], { SKILLOPS_KEY: device.key });
async function ok(method, route, body?) {
  const answer = await server.api(method, route, body);
  expect(answer.status, answer.body.detail).toBe(200);
  return answer.body;
}

describe('the index', () => {
  it('lets the real `skills` command install every file unchanged', async () => {
    const HOME = makeFolder();
    const args = ['add', `${server.url}/k/${device.key}`, '--yes', '--agent', 'claude-code'];
    const options = { cwd: HOME, env: { HOME, DO_NOT_TRACK: '1' } };
    await run(process.execPath, [packagePath('node_modules/skills/bin/cli.mjs'), ...args], options);
    const installed = path.join(HOME, '.claude/skills');
    expect(readdirSync(installed)).toEqual(DELIVERED);
    expect(filesIn(path.join(installed, 'notes'))).toEqual(NOTES);
    expect(read(installed, 'house-style/SKILL.md')).toContain('name: house-style\n');
  });

  it('takes only a device key in the path, for the index alone, and never repeats it', async () => {
    const agent = await addKey(server, 'agent');
    const routes = [INDEX, `/k/sko_wrong${INDEX}`, `/k/${agent.key}${INDEX}`, `/k/${agent.key}/api/v1/skills`];
    routes.push(`/k/${device.key}`, `/k/${device.key}/.well-known/agent-skills/inner.zip`);
    routes.push(`//k/${device.key}${INDEX}`);
    const answers = await Promise.all(routes.map((route) => get(route)));
    expect(answers.map(({ status }) => status)).toEqual([401, 401, 403, 404, 404, 404, 200]);
    const said = (await Promise.all(answers.map((answer) => answer.text()))).join() + server.output();
    for (const { key } of [agent, device]) expect(said).not.toContain(key);
    expect((await (await get(INDEX, agent.headers)).json()).skills).toMatchObject([
      { name: 'house-style' },
      { name: 'notes' },
    ]);
  });

  it('is all that a device key opens, and is closed to a hook key', async () => {
    const routes = ['GET /metrics', 'POST /mcp', 'POST /v1/traces', 'GET /api/v1/skills/notes', 'GET /api/v1/traces'];
    const tries = [
      ...[...routes, 'POST /api/v1/hooks/claude-code'].map((route) => [route, device]),
      ...[...routes, `GET ${INDEX}`].map((route) => [route, hook]),
    ];
    for (const [route, { headers }] of tries) {
      const [method, path] = route.split(' ');
      const options = { method, headers: { ...headers, 'content-type': 'application/json' } };
      const answer = await fetch(server.url + path, { ...options, body: method === 'POST' ? '{}' : undefined });
      expect(answer.status, route).toBe(403);
    }
  });

  it("keeps to a key's limits and team", async () => {
    await ok('POST', '/teams', { name: 'Docs' });
    await ok('PATCH', '/skills/house_style', { team: 'Docs' });
    const limited = await ok('POST', '/keys', { name: 'limited', role: 'device', skills: ['notes'] });
    expect(await namesFor(limited)).toEqual(['notes']);
    expect((await get(`/k/${limited.key}/.well-known/agent-skills/deploy.zip`)).status).toBe(404);
    const ofTeam = await addTeamKey(server, 'Docs', 'device');
    expect(await namesFor(ofTeam)).toEqual(['house-style']);
    expect((await get('/api/v1/skills', ofTeam.headers)).status).toBe(403);
  });
});

it("MCP's skills extension gives the same bytes, under their digests", async () => {
  const client = new Client({ name: 'test', version: '1' });
  const requestInit = { headers: (await addKey(server, 'agent')).headers };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { requestInit }));
  const { skills } = await client.request({ method: 'skills/list' }, z.any());
  expect(skills.map(({ uri }) => uri)).toEqual([
    'skill://agent.skills/house-style/SKILL.md',
    'skill://agent.skills/notes/SKILL.md',
  ]);
  const files = {};
  for (const { uri, digest } of skills[1].resources) {
    const [{ text, blob }] = (await client.readResource({ uri })).contents;
    const bytes = blob ? Buffer.from(blob, 'base64') : Buffer.from(text);
    expect(digest).toBe(`sha256:${sha256(bytes)}`);
    files[decodeURIComponent(uri.replace('skill://agent.skills/notes/', ''))] = bytes;
  }
  expect(files).toEqual(NOTES);
  expect((await client.readResource({ uri: 'skill://house_style/SKILL.md' })).contents[0].text).toContain('Do house');
  const [{ text }] = (await client.readResource({ uri: 'skill://notes/SKILL.md' })).contents;
  expect(text).toBe('---\nname: notes\ndescription: Use to write notes.\nmetadata:\n  version: 1.0.0\n---\n\nWrite.\n');
  await client.close();
});

describe('skillops sync', () => {
  it('installs once when run twice at a time, with run bits, and leaves what it did not write', async () => {
    const runs = await Promise.all([sync(dir, '--subject', 'laptop 1'), sync(dir, '--subject', 'laptop 1')]);
    expect(runs.filter(({ output }) => output.includes('notes: installed 1.0.0'))).toHaveLength(1);
    for (const one of runs) expect(one).toMatchObject({ code: 1, output: expect.stringContaining('did not write it') });
    expect(filesIn(path.join(dir, 'notes'))).toEqual(NOTES);
    const mayRun = (file) => Boolean(statSync(path.join(dir, 'notes', file)).mode & 0o100);
    expect(Object.keys(NOTES).filter(mayRun)).toEqual(['scripts/run.sh']);
    expect([read(dir, 'mine/SKILL.md'), read(dir, 'deploy/SKILL.md')]).toEqual(['Mine.', 'My own deploy.']);
  });

  it("follows its machine's arm, reports that version's use, and follows a rollback", async () => {
    const { review_id: id } = await ok('POST', '/skills/notes/versions', {
      changes: { description: 'Use to write minutes.' },
    });
    await ship(server, id, { percent: 50 });
    const arms = {};
    for (let machine = 0; machine < 40; machine++) {
      const { skills } = await (await get(`${INDEX}?subject=m${machine}`, device.headers)).json();
      arms[skills.at(-1).version === '1.0.0' ? 'stable' : 'candidate'] = { subject: `m${machine}`, ...skills.at(-1) };
    }
    expect(Object.keys(arms).sort()).toEqual(['candidate', 'stable']);
    const { subject, version } = arms.candidate;
    writeFiles(dir, { 'notes/scripts/__pycache__/run.pyc': 'No edit.' });
    await sync(dir, '--subject', subject);
    expect(read(dir, 'notes/SKILL.md')).toBe(String(NOTES['SKILL.md']).replace('write notes', 'write minutes'));
    // Listing the keys stores their last use.
    await ok('GET', '/keys');
    const [rollout] = (await ok('GET', '/rollouts?running=true')).items;
    expect((await ok('GET', `/rollouts/${rollout.id}`)).reaches_laptops).toBe(true);
    await server.sql("UPDATE api_keys SET last_used_at = NULL WHERE role = 'device'");
    expect((await ok('GET', `/rollouts/${rollout.id}`)).reaches_laptops).toBe(false);

    await ok('POST', '/skills/notes/rollback', {});
    const line = { promptId: 'p1', type: 'user', message: { content: 'write it down' } };
    const transcript_path = path.join(makeFolder({ log: `{\n${JSON.stringify(line)}\n` }), 'log');
    const event = {
      hook_event_name: 'PostToolUse',
      tool_name: 'Skill',
      tool_input: { skill: 'notes' },
      prompt_id: 'p1',
    };
    for (const more of [[], ['--prompt']]) {
      const args = [packagePath('bin/skillops.js'), 'hook', dir, '--url', server.url, ...more];
      const running = run(process.execPath, args, { env: { ...process.env, SKILLOPS_KEY: hook.key } });
      running.child.stdin.end(JSON.stringify({ ...event, session_id: 'synced', transcript_path }));
      expect((await running).stdout).toBe('');
    }
    expect((await ok('GET', '/traces/synced')).spans).toMatchObject([
      { skill: 'notes', version, subject, query: null },
      { version, query: 'write it down' },
    ]);
    expect((await sync(dir)).output).toContain(`notes: ${version} -> 1.0.0`);
    expect(filesIn(path.join(dir, 'notes'))).toEqual(NOTES);
  });

  it('leaves an edit, and keeps a copy of it when the skill is switched off or replaced by force', async () => {
    writeFiles(dir, { 'notes/SKILL.md': 'Edited.', 'house-style/added.md': 'Added.' });
    await ok('PATCH', '/skills/house_style', { enabled: false });
    const { output } = await sync(dir);
    expect(output).toContain('notes: left as it is, because it has local edits');
    expect([read(dir, 'notes/SKILL.md'), existsSync(path.join(dir, 'house-style'))]).toEqual(['Edited.', false]);
    const forced = await sync(dir, '--force');
    const kept = [...(output + forced.output).matchAll(/your own copy is now in (.*)/g)].map(([, folder]) => folder);
    const texts = [read(kept[0], 'added.md'), read(kept[1], 'SKILL.md'), read(kept[2], 'SKILL.md')];
    expect([forced.code, ...texts]).toEqual([0, 'Added.', 'My own deploy.', 'Edited.']);
    await ok('PATCH', '/skills/house_style', { enabled: true });
  });
});

it("stores the uses that Claude Code's HTTP hook posts, and only the prompts that led to one", async () => {
  async function post(event, headers = hook.headers) {
    const fields = { session_id: 'posted', cwd: '/home/private', ...event };
    const { status, body } = await server.api('POST', '/hooks/claude-code', fields, {
      ...headers,
      'skillops-user': 'u1',
    });
    expect([status, body]).toEqual([200, {}]);
  }
  const use = (skill, prompt_id) => ({
    hook_event_name: 'PostToolUse',
    tool_name: 'Skill',
    tool_input: { skill, args: 'private' },
    prompt_id,
  });
  await post({ hook_event_name: 'UserPromptSubmit', prompt_id: 'p1', prompt: 'private' });
  for (const skill of ['mine', 'code']) await post(use(skill, 'p1'));
  await post(use('notes', 'p1'), (await addTeamKey(server, 'Docs', 'hook')).headers);
  await post({ hook_event_name: 'UserPromptSubmit', prompt_id: 'p2', prompt: 'fix my style' });
  await post({ ...use('house-style', 'p2'), duration_ms: 40 });
  await post({ hook_event_name: 'UserPromptExpansion', command_name: 'deploy', prompt: '/deploy now' });
  const { spans } = await ok('GET', '/traces/posted');
  expect(spans).toMatchObject([
    { skill: 'house_style', version: null, query: 'fix my style', latency_ms: 40, user: 'u1', source: 'external' },
    { skill: 'deploy', query: '/deploy now' },
  ]);
  expect(JSON.stringify(spans)).not.toContain('private');
  const { rows } = await ok('GET', '/reports/current');
  expect(rows).toContainEqual(
    expect.objectContaining({ subject: 'house_style', dimension: 'execution_success', calls: 1 }),
  );
});

it('masks a secret that is stored after the skill was first served', async () => {
  const value = 'Zq8Xw2Lr7Vt4Nb9Kc3Hs6Jd1';
  const { review_id: id } = await ok('POST', '/skills/notes/versions', {
    changes: { instructions: `Sign in with ${value}.` },
  });
  await ship(server, id);
  async function page() {
    const { digest, url } = (await (await get(INDEX, device.headers)).json()).skills.at(-1);
    const bytes = await (await fetch(new URL(url, server.url + INDEX), { headers: device.headers })).arrayBuffer();
    expect(digest).toBe(`sha256:${sha256(new Uint8Array(bytes))}`);
    return Buffer.from(unzipSync(new Uint8Array(bytes))['SKILL.md']).toString();
  }
  expect(await page()).toContain(value);
  await ok('PUT', '/secrets/NOTES_TOKEN', { value });
  expect(await page()).not.toContain(value);
});

describe('what a laptop gets', () => {
  const page = (more) => `---\nname: lamps\ndescription: Use to mend lamps.\n${more}---\nMend.\n`;
  const filesOf = async ({ version }, from = '') => (await ok('GET', `/skills/lamps/diff?to=${version}${from}`)).files;
  async function delivered() {
    const bytes = await (await get('/.well-known/agent-skills/lamps.zip', device.headers)).arrayBuffer();
    return Buffer.from(unzipSync(new Uint8Array(bytes))['SKILL.md']).toString();
  }

  it('is shown to its reviewer, and is proposed when it alone changes', async () => {
    let [last] = await rescan(server, { 'lamps/SKILL.md': page('shell: bash\n'), 'lamps/run.sh': 'ls' });
    expect(await filesOf(last)).toEqual(['SKILL.md', 'run.sh'].map((path) => ({ path, change: 'added' })));
    await ship(server, last.id);
    for (const more of ['shell: zsh\n', 'shell: zsh # why\n', '']) {
      const [next] = await rescan(server, { 'lamps/SKILL.md': page(more) });
      expect(await filesOf(next, `&from=${last.version}`)).toEqual([{ path: 'SKILL.md', change: 'changed' }]);
      await ship(server, next.id);
      expect(await delivered()).toBe(page(more));
      last = next;
    }
    expect(await rescan(server, { 'lamps/SKILL.md': `\uFEFF${page('').replaceAll('\n', '\r\n')}` })).toEqual([]);
    chmodSync(path.join(server.skillsDir, 'lamps/run.sh'), 0o755);
    const [next] = await rescan(server, { 'lamps/SKILL.md': page('') });
    expect(await filesOf(next, `&from=${last.version}`)).toEqual([
      { path: 'run.sh', change: 'changed', executable: true },
    ]);
    await ship(server, next.id);
  });

  it('is not undone by an edit that began before it, nor by its own export', async () => {
    const { version: from } = await ok('GET', '/skills/lamps');
    const [{ id }] = await rescan(server, { 'lamps/SKILL.md': page('effort: low\n') });
    await ship(server, id);
    const { review_id } = await ok('POST', '/skills/lamps/versions', { from, changes: { tags: ['home'] } });
    await ship(server, review_id);
    expect(await delivered()).toContain('effort: low');

    const importOf = async (content) => (await ok('POST', '/import', { content, preview: true })).skills[0].change;
    const { content } = await ok('GET', '/export?format=agent_skills&skill=lamps');
    const files = unzipSync(Buffer.from(content, 'base64'));
    files['lamps/SKILL.md'] = Buffer.from(String(Buffer.from(files['lamps/SKILL.md'])).replace('\n', '\nshell: sh\n'));
    const edited = Buffer.from(zipSync(files)).toString('base64');
    expect([await importOf(content), await importOf(edited)]).toEqual(['same', 'changed']);
  });
});

it('sync changes nothing when the key is refused or the server is away', async () => {
  const refused = await runCli(['sync', dir], { SKILLOPS_KEY: 'sko_wrong' });
  await server.stop();
  const away = await runCli(['sync', dir], { SKILLOPS_KEY: device.key });
  expect([refused, away]).toMatchObject([
    { code: 1, output: expect.stringContaining('refused') },
    { code: 1, output: expect.stringContaining('Nothing answers') },
  ]);
  expect(readdirSync(dir)).toEqual(['.skillops', 'deploy', 'mine', 'notes']);
});
