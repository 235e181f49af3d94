import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { sha256 } from '@/lib/domain/skill/digest';
import { isAlive } from '@/lib/gateway/runtimes/process/testing';
import { packagePath } from '@/lib/platform/paths';
import { run, upstreamCommand } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { addKey, addTeamKey } from '@/lib/testing/people';
import { rescan, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

/** It tells which value it has by a hash, since the value itself would be masked. */
const READS = `import { hash } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
export default async ({ name = 'API_KEY', until }) => {
  if (until) writeFileSync(until + '.held', '');
  while (until && !existsSync(until)) await new Promise((resolve) => setTimeout(resolve, 20));
  const value = process.env[name] ?? '';
  return { hash: hash('sha256', value), value, pid: process.pid };
};`;
const VARIABLE = 'from-the-variable-1';
const PEM = '-----BEGIN KEY-----\nbWFueSBsaW5lcw==\n-----END KEY-----\n';

const authorizations = [];
/** An HTTP service, and an MCP server with no tools. */
const service = createServer((request, response) => {
  authorizations.push(request.headers.authorization);
  if (request.url === '/') return void response.end(request.headers.authorization);
  request.setEncoding('utf8').on('data', (body) => {
    const { id, method } = JSON.parse(body);
    const serverInfo = { name: 'empty', version: '1' };
    const answer = {
      initialize: { result: { protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo } },
      'tools/list': { result: { tools: [] } },
    }[method] ?? { error: { code: -32601, message: 'Unknown.' } };
    response.writeHead(id === undefined ? 202 : 200, { 'content-type': 'application/json' });
    response.end(id === undefined ? '' : JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
  });
  if (request.method !== 'POST') response.writeHead(405).end();
});

let server: TestServer;
let url: string;
beforeAll(async () => {
  await once(service.listen(0, '127.0.0.1'), 'listening');
  url = `http://127.0.0.1:${service.address().port}`;
  const parameters = { name: { type: 'string', required: false }, until: { type: 'string', required: false } };
  const reads = { parameters, secrets: ['API_KEY', 'SIGNING_KEY'], read_only: true };
  const remote = { url: `${url}/`, headers: { authorization: 'Bearer {API_KEY}' } };
  const skills = {
    ...skillFiles('red_reads', reads, READS),
    ...skillFiles('blue_reads', reads, READS),
    ...skillFiles('reads', reads, READS),
    ...skillFiles('red_http', { secrets: ['API_KEY'], remote }),
    ...skillFiles('blue_echo', {}, ECHO),
    ...skillFiles(
      'misreports',
      { secrets: ['REPORT_TOKEN'], returns: { type: 'object', properties: {}, additionalProperties: false } },
      'export default () => ({ [process.env.REPORT_TOKEN]: 1 });',
    ),
    ...skillFiles('nests', { dependencies: ['red_reads'] }, "export default (_, ctx) => ctx.call('red_reads', {});"),
    ...skillFiles('flows', { steps: [{ skill: 'red_reads' }] }),
  };
  const env = {
    API_KEY: VARIABLE,
    SKILLOPS_SECRET_KEY: 'a key for the tests of secrets',
    SKILLOPS_SKILL_ENV: 'REGION',
  };
  server = await startServer({ skills, env });
  for (const name of ['red', 'blue']) await server.api('POST', '/teams', { name });
  for (const name of ['red_reads', 'red_http', 'blue_reads', 'blue_echo']) await move(name, name.split('_')[0]);
});
afterAll(() => server.stop().then(() => service.close()));

const move = (skill, team) => server.api('PATCH', `/skills/${skill}`, { team });
const set = (name, value, team?, by?) => server.api('PUT', `/secrets/${name}`, { value, team }, by);
const list = async (by?) => (await server.api('GET', '/secrets', undefined, by)).body;
const hashIn = async (skill, input = {}, on = server) => (await on.execute(skill, input)).data?.hash;

it("a skill gets its team's secret, else the install's, else the variable, from its next call on", async () => {
  const hashes = () => Promise.all(['red_reads', 'blue_reads', 'reads'].map((skill) => hashIn(skill)));
  expect(await hashes()).toEqual([VARIABLE, VARIABLE, VARIABLE].map(sha256));
  await set('API_KEY', 'of-the-install-1');
  expect((await set('API_KEY', 'of-red-team-1', 'red')).body).toMatchObject({
    team: 'red',
    overrides: 'install',
    used_by: { skills: ['red_http', 'red_reads'] },
  });
  expect(await hashes()).toEqual(['of-red-team-1', 'of-the-install-1', 'of-the-install-1'].map(sha256));
  expect([await hashIn('nests'), await hashIn('flows')]).toEqual(['of-red-team-1', 'of-red-team-1'].map(sha256));
  expect((await server.execute('red_http')).data).toBe('Bearer [masked]');
  expect(authorizations.at(-1)).toBe('Bearer of-red-team-1');

  const scenario = { name: 'Own', skill: 'red_reads', expect: { data: { hash: sha256('of-red-team-1') } } };
  const tried = await server.api('POST', '/scenarios/try', { text: JSON.stringify([scenario]) });
  expect(tried.body).toMatchObject({ status: 'passed' });
  await set('REGION', 'north');
  expect(await hashIn('reads', { name: 'REGION' })).toBe(sha256('north'));
  expect(await hashIn('reads', { name: 'SKILLOPS_SECRET_KEY' })).toBe(sha256(''));
});

it('a running call ends on its old runner, with its old value masked, while a moved skill gets a new one', async () => {
  const until = path.join(makeFolder(), 'gate');
  const held = server.execute('red_reads', { until });
  await expect.poll(() => existsSync(`${until}.held`)).toBe(true);
  await set('API_KEY', 'of-red-team-2', 'red');
  expect(await hashIn('red_reads')).toBe(sha256('of-red-team-2'));
  await set('API_KEY', 'of-blue-team-1', 'blue');
  await move('red_reads', 'blue');
  expect(await hashIn('red_reads')).toBe(sha256('of-blue-team-1'));
  writeFileSync(until, '');
  const { data } = await held;
  expect(data).toMatchObject({ hash: sha256('of-red-team-1'), value: '[masked]' });
  await expect.poll(() => isAlive(data.pid)).toBe(false);
  await move('red_reads', 'red');
});

it("a team cannot hide a text from another team's results by storing it", async () => {
  await set('ORDER_TOKEN', 'ORD202601010001', 'red');
  const { data, trace_id } = await server.execute('blue_echo', { id: 'ORD202601010001' });
  const [span] = (await server.api('GET', `/traces/${trace_id}`)).body.spans;
  expect([data, span.output]).toEqual([{ id: 'ORD202601010001' }, { id: 'ORD202601010001' }]);
});

it('the error for an invalid result does not quote a secret from that result', async () => {
  await move('misreports', 'red');
  await set('REPORT_TOKEN', 'of-red-reports-1', 'red');
  const answer = await server.execute('misreports');
  expect(answer.error).toMatchObject({ code: 'INVALID_RESULT', message: expect.stringContaining('[masked]') });
  expect(JSON.stringify(answer)).not.toContain('of-red-reports-1');
});

it('MCP servers get a new value too: a program starts again, and a service is sent it', async () => {
  const tools = makeFolder({ 'tools.json': JSON.stringify([{ name: 'tool', inputSchema: { type: 'object' } }]) });
  await set('SHOP_TOKEN', 'shop-token-1');
  const program = { name: 'shop', command: upstreamCommand(`${tools}/tools.json`), secrets: ['SHOP_TOKEN'] };
  await ship(server, (await server.api('POST', '/upstreams', program)).body.reviews[0].id);
  const web = { name: 'web', url: `${url}/mcp`, headers: { authorization: 'Bearer {SHOP_TOKEN}' } };
  expect((await server.api('POST', '/upstreams', web)).status).toBe(200);
  const sent = () => server.api('POST', '/upstreams/web/check').then(() => authorizations.at(-1));
  const { pid } = (await server.execute('tool')).data;
  expect(await sent()).toBe('Bearer shop-token-1');

  await server.sql("UPDATE upstreams SET team = 'red'");
  expect((await set('SHOP_TOKEN', 'shop-token-2', 'red')).body.used_by.mcp_servers).toEqual(['shop', 'web']);
  expect((await server.execute('tool', { act: 'fail' })).error.message).toBe('Not with [masked].');
  await expect.poll(() => isAlive(pid)).toBe(false);
  expect(await sent()).toBe('Bearer shop-token-2');
});

it('lists what is proposed and what is missing, and the review stops warning once it is stored', async () => {
  const [{ id }] = await rescan(server, skillFiles('blue_echo', { secrets: ['NEW_TOKEN'] }, READS));
  const problems = async () => (await server.api('GET', `/reviews/${id}`)).body.run_problems.map(({ kind }) => kind);
  await set('NEW_TOKEN', 'of-another-team-1', 'red');
  expect((await list()).missing).toContainEqual(
    expect.objectContaining({
      name: 'NEW_TOKEN',
      team: 'blue',
      used_by: expect.objectContaining({ proposed: ['blue_echo'] }),
    }),
  );
  expect(await problems()).toEqual(['secret_unset']);
  await set('NEW_TOKEN', 'of-its-own-team-1', 'blue');
  expect((await list()).missing.map((one) => one.id)).toEqual(['SIGNING_KEY', 'SIGNING_KEY/blue', 'SIGNING_KEY/red']);
  expect(await problems()).toEqual([]);
  const trial = await server.api('POST', `/reviews/${id}/execute`, {
    skill: 'blue_echo',
    input: { name: 'NEW_TOKEN' },
  });
  expect(trial.body.data).toMatchObject({ hash: sha256('of-its-own-team-1'), value: '[masked]' });
});

it("a team's admin changes only its own secrets, and its operator only sees them", async () => {
  const [admin, operator] = await Promise.all(['admin', 'operator'].map((role) => addTeamKey(server, 'blue', role)));
  const statusOf = async (...request) => (await server.api(...request)).status;
  expect((await set('OWN_KEY', 'x', 'blue', admin.headers)).status).toBe(200);
  for (const [team, by] of [
    ['red', admin],
    [undefined, admin],
    ['blue', operator],
    ['blue', await addKey(server, 'operator')],
  ]) {
    expect((await set('API_KEY', 'x', team, by.headers)).status).toBe(403);
    expect(await statusOf('DELETE', '/secrets/API_KEY', { team }, by.headers)).toBe(403);
  }
  expect(await statusOf('DELETE', '/secrets/ORDER_TOKEN', undefined, admin.headers)).toBe(403);
  const { items, missing } = await list(operator.headers);
  expect([...items, ...missing].map(({ id }) => id)).toEqual([
    'API_KEY/blue',
    'NEW_TOKEN/blue',
    'OWN_KEY/blue',
    'SIGNING_KEY/blue',
  ]);
  expect(await statusOf('GET', '/secrets', undefined, (await addTeamKey(server, 'blue', 'author')).headers)).toBe(403);
});

it('removing finds the one secret of a name, asks when teams share it, and says who is affected', async () => {
  const remove = async (route) => (await server.api('DELETE', `/secrets/${route}`)).body;
  expect(await remove('OWN_KEY')).toMatchObject({ team: 'blue' });
  expect(await remove('OWN_KEY')).toMatchObject({ status: 404 });
  expect(await remove('NEW_TOKEN')).toMatchObject({ status: 409, detail: expect.stringContaining('blue, red') });
  expect((await remove('NEW_TOKEN?team=blue')).warnings).toEqual([expect.stringMatching(/no value.*: blue_echo\.$/)]);
  expect(await remove('API_KEY')).toMatchObject({
    team: null,
    warnings: [expect.stringMatching(/variable.*: reads\.$/)],
  });
  expect([await hashIn('reads'), await hashIn('blue_reads')]).toEqual([VARIABLE, 'of-blue-team-1'].map(sha256));
});

it.each([
  ['SKILLOPS_SECRET_KEY', 'x'],
  ['DATABASE_URL', 'x'],
  ['PATH', 'x'],
  ['LD_PRELOAD', 'x'],
  ['__proto__', 'x'],
  ['1st', 'x'],
  ['EMPTY', '\n'],
  ['BROKEN', 'a\0b'],
  ['NUMBER', 1],
  ['LONG', 'x'.repeat(32_769)],
  ['OF_NOBODY', 'x', 'nobody'],
])('refuses %s', async (name, value, team) => {
  expect((await set(name, value, team)).status).toBe(400);
});

/** Runs a command at a terminal, and pastes a text once it asks. */
const AT_TERMINAL = `import os, pty, sys
pid, terminal = pty.fork()
if not pid:
    os.execv(sys.argv[2], sys.argv[2:])
shown = b""
while b"not shown" not in shown:
    shown += os.read(terminal, 1000)
os.write(terminal, sys.argv[1].replace("\\n", "\\r").encode())
while b"Stored" not in shown:
    shown += os.read(terminal, 1000)
print(shown.decode())`;

it('the command takes a value as it is piped or pasted, and never as an argument', async () => {
  const env = { PATH: process.env.PATH, SKILLOPS_URL: server.url, SKILLOPS_KEY: server.token };
  const program = [packagePath('bin', 'skillops.js'), 'secrets'];
  function secrets(args, input = '') {
    const running = run(process.execPath, [...program, ...args], { env });
    running.child.stdin.end(input);
    return running.catch((error) => error);
  }
  const pasting = ['-c', AT_TERMINAL, PEM, process.execPath, ...program, 'set', 'SIGNING_KEY', '--team', 'blue'];
  const [piped, pasted, given, removed] = await Promise.all([
    secrets(['set', 'SIGNING_KEY'], Buffer.from('\uFEFFpiped-välue-1\r\n', 'utf16le')),
    run('python3', pasting, { env }),
    secrets(['set', 'SIGNING_KEY', 'in-the-open-1']),
    secrets(['remove', 'SHOP_TOKEN', '--team', 'red']),
  ]);
  expect(piped.stdout).toMatch(/^Stored SIGNING_KEY on \S+ It is used by .*red_reads/);
  expect(pasted.stdout).not.toContain('BEGIN');
  expect(given).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^Give only the secret's name(?!.*in-the-open)/),
  });
  expect(removed.stderr).toMatch(/^warning: SHOP_TOKEN was in use.*: shop, web\./);
  const hashes = await Promise.all(['reads', 'blue_reads'].map((skill) => hashIn(skill, { name: 'SIGNING_KEY' })));
  expect(hashes).toEqual(['piped-välue-1', PEM].map(sha256));
  expect((await secrets(['list'])).stdout).toMatch(/^SIGNING_KEY +blue +set \S+ +used by blue_reads$/m);
});

it('the audit log says who stored a secret, and no value is anywhere', async () => {
  const { items } = (await server.api('GET', '/audit?action=secret.replaced')).body;
  expect(items).toMatchObject([{ target: 'API_KEY', after: { team: 'red' } }]);
  const rows = await server.sql(
    'SELECT one::text FROM secrets AS one UNION ALL SELECT one::text FROM audit_events AS one UNION ALL SELECT one::text FROM spans AS one',
  );
  expect(JSON.stringify([rows, await list(), server.output()])).not.toMatch(
    /of-(red|blue|the-install)|shop-token|bWFue/,
  );
});
