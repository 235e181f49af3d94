import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { credentialNameOf } from '@/lib/api/credentials';
import { packagePath } from '@/lib/platform/paths';
import { upstreamCommand } from '@/lib/testing/cli';
import { makeFolder, writeFiles } from '@/lib/testing/files';
import { connectClient } from '@/lib/testing/mcp-clients';
import { addKey, tokenOf } from '@/lib/testing/people';
import { treeOf } from '@/lib/testing/processes';
import { says, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

let server: TestServer;
beforeAll(async () => {
  server = await startServer({ skills: skillFiles('say', {}, says('hello')), args: ['--workers', '2'] });
});
afterAll(() => server.stop());

const running = (named) => treeOf(server.child.pid).filter(({ command }) => command.includes(named));
/** Each is a new connection, which either gateway may take. */
const callOnEach = (body) =>
  Promise.all(
    Array.from({ length: 8 }, async () => {
      const headers = { authorization: `Bearer ${server.token}`, connection: 'close' };
      return (await server.api('POST', '/execute', body, headers)).body;
    }),
  );

it('loads none of the packages of control into a gateway', () => {
  const read = (file) => readFileSync(packagePath('dist', file), 'utf8');
  const loaded = new Set(readdirSync(packagePath('dist')).filter((file) => /^serve-.*\.js$/.test(file)));
  for (const name of loaded)
    if (name.endsWith('.js') && existsSync(packagePath('dist', name)))
      for (const [, from] of read(name).matchAll(/^import (?:.* from )?"(?:\.\/)?([^"]+)";$/gm)) loaded.add(from);
  expect([...loaded]).toContain('hono');
  expect([...loaded].filter((name) => /^(next|better-auth|esbuild|ai|chokidar)(\/|$)/.test(name))).toEqual([]);
});

it('has every gateway load a change before it is answered, and shows their calls at once', async () => {
  for (const enabled of [false, true, false, true]) {
    await server.api('PATCH', '/skills/say', { enabled });
    expect(new Set((await callOnEach({ skill: 'say' })).map(({ ok }) => ok))).toEqual(new Set([enabled]));
  }
  expect((await server.api('GET', '/traces?skill=say')).body.items).toHaveLength(32);
});

it("runs one copy of a server on stdio for a key's MCP calls, and hears of its new tools", async () => {
  const tool = (name) => ({ name, description: `Use to ${name}.`, inputSchema: { type: 'object' } });
  const folder = makeFolder({ 'tools.json': JSON.stringify([tool('look')]) });
  const command = upstreamCommand(path.join(folder, 'tools.json'));
  const { reviews } = (await server.api('POST', '/upstreams', { name: 'shop', command })).body;
  await ship(server, reviews[0].id);
  await server.api('POST', '/upstreams/shop/check');
  expect(running('tools.json').map(({ parent }) => parent)).toEqual([server.child.pid]);

  const { headers } = await addKey(server, 'agent');
  const pids = await Promise.all(
    Array.from({ length: 6 }, async () => {
      const client = await connectClient('legacy', { url: `${server.url}/mcp`, headers });
      const { structuredContent } = await client.callTool({ name: reviews[0].skill, arguments: {} });
      await client.close();
      return structuredContent.pid;
    }),
  );
  expect(new Set(pids).size).toBe(1);

  writeFiles(folder, { 'tools.json': JSON.stringify([tool('look'), tool('buy')]) });
  await expect.poll(async () => (await server.api('GET', '/reviews?inbox=open')).body.items).toHaveLength(1);
});

it('keeps an MCP client with one gateway when it renews its access token', () => {
  const nameOf = (token) => credentialNameOf({ headers: { authorization: `Bearer ${token}` } });
  const tokenWith = (claims) => `sko_at_e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.signature`;
  expect([1, 2].map((exp) => nameOf(tokenWith({ grant: 'one', exp })))).toEqual(['one', 'one']);
  expect(['sko_key', 'sko_at_not.json.'].map(nameOf)).toEqual(['sko_key', 'sko_at_not.json.']);
});

it('shows at once that a key has been used on a gateway', async () => {
  const { id, headers } = await addKey(server, 'agent');
  await server.api('POST', '/execute', { skill: 'say' }, headers);
  expect((await server.api('GET', `/keys/${id}`)).body.last_used_at).not.toBeNull();
});

it('passes on the refusal of a large body before any of it is sent', async () => {
  const headers = { authorization: `Bearer ${server.token}`, 'content-length': 2 ** 30 };
  const sent = request(`${server.url}/api/v1/keys`, { method: 'POST', headers });
  sent.flushHeaders();
  expect((await once(sent, 'response'))[0].statusCode).toBe(413);
  sent.destroy();
});

it("sends no chunks of control's answer to a proxy that speaks HTTP/1.0", async () => {
  const socket = connect(Number(new URL(server.url).port), '127.0.0.1');
  socket.write('GET /traces HTTP/1.0\r\nhost: localhost\r\n\r\n');
  expect(JSON.parse((await text(socket)).split('\r\n\r\n')[1])).toMatchObject({ status: 404 });
});

it("does not let a client ask what only the server's processes ask each other", async () => {
  const answer = await fetch(`${server.url}/readMetrics`, { method: 'POST', body: '{}' });
  expect(await answer.json()).toMatchObject({ status: 404 });
});

it('keeps the figures of the other gateways in /metrics while control is too busy to answer', async () => {
  async function counted() {
    const answer = await fetch(`${server.url}/metrics`, { headers: { authorization: `Bearer ${server.token}` } });
    return /^skillops_call_duration_seconds_count\{skill="say"\} (\d+)/m.exec(await answer.text())?.[1];
  }
  await callOnEach({ skill: 'say' });
  const [before, [control]] = [await counted(), running('--child control')];
  process.kill(control.pid, 'SIGSTOP');
  const meanwhile = await counted().finally(() => process.kill(control.pid, 'SIGCONT'));
  expect([meanwhile, Number(before) >= 8]).toEqual([before, true]);
});

it('answers changes while a gateway hangs, which loads them when it runs again', async () => {
  const [{ pid }] = running('--child gateway-2');
  // `fetch` may still have connections to the hung process, so each change gets a new one.
  async function switchTo(enabled) {
    const headers = { authorization: `Bearer ${server.token}`, 'content-type': 'application/json' };
    const sent = request(`${server.url}/api/v1/skills/say`, { method: 'PATCH', headers, agent: false });
    return (await once(sent.end(JSON.stringify({ enabled })), 'response'))[0].resume().statusCode;
  }
  process.kill(pid, 'SIGSTOP');
  try {
    for (const enabled of [false, true, false]) expect(await switchTo(enabled)).toBe(200);
    expect(server.output()).toContain('(gateway-2) failed: It has not answered for 5 s.');
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  await expect.poll(server.output).toContain('(gateway-2) works again.');
  await expect.poll(async () => (await callOnEach({ skill: 'say' })).some(({ ok }) => ok)).toBe(false);
  expect(await switchTo(true)).toBe(200);
  expect((await callOnEach({ skill: 'say' })).every(({ ok }) => ok)).toBe(true);
});

it('serves calls while control is dead, and starts it again', async () => {
  const [control] = running('--child control');
  process.kill(control.pid, 'SIGKILL');
  expect((await server.api('GET', '/keys')).status).toBe(503);
  expect((await server.execute('say')).data).toBe('hello');
  await expect.poll(async () => (await server.api('GET', '/keys')).status).toBe(200);
  const links = () => server.output().match(/\S+\/join#\S+/g);
  await expect.poll(links).toHaveLength(2);
  expect((await server.api('POST', '/join/preview', { token: tokenOf(links()[1]) }, {})).status).toBe(200);
});

it('waits longer before each restart of a child that keeps dying', async () => {
  let [{ pid }] = running('--child control');
  for (const pauseMs of [500, 1000, 2000]) {
    const [killed, killedAt] = [pid, performance.now()];
    process.kill(killed, 'SIGKILL');
    await expect.poll(() => running('--child control')[0]?.pid ?? killed, { interval: 200 }).not.toBe(killed);
    expect(performance.now() - killedAt).toBeGreaterThan(pauseMs - 50);
    [{ pid }] = running('--child control');
  }
  await expect.poll(async () => (await server.api('GET', '/keys')).status).toBe(200);
});

it('logs the calls of a gateway that a crash and a smaller --workers have left behind', async () => {
  await server.sql('ALTER TABLE rollups RENAME TO rollups_away');
  const spool = path.join(server.dataDir, 'processes', 'gateway-2', 'spool');
  const ids = [];
  while (!readdirSync(spool).length) ids.push(...(await callOnEach({ skill: 'say' })).map(({ span_id }) => span_id));
  await server.stop('SIGKILL');
  server = await startServer({ env: server.env });
  await server.sql('ALTER TABLE rollups_away RENAME TO rollups');
  await expect.poll(() => server.sql('SELECT id FROM spans WHERE id = ANY($1)', [ids])).toHaveLength(ids.length);
  expect(existsSync(spool)).toBe(false);
});
