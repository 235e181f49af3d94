import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { effectsFolder } from '@/lib/testing/effects';
import { addKey } from '@/lib/testing/people';
import { rescan, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

const SECRET = 'sk-Zq81LmPw04XbTn62';
const rows = Array.from({ length: 12_000 }, (_, id) => ({ id, name: `"客户" ${id}` }));
const FRONT = "export default (input, ctx) => ctx.call('narrow', input);";
const effects = effectsFolder();
const service = createServer((_, response) =>
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ rows })),
);
let server: TestServer;
let heavy: { headers: Record<string, string> };
let quiet: typeof heavy;

beforeAll(async () => {
  await once(service.listen(0, '127.0.0.1'), 'listening');
  const read = { read_only: true, timeout_ms: 60_000 };
  const skills = [
    skillFiles('echo', { ...read, secrets: ['SHOP_KEY'] }, ECHO),
    skillFiles('narrow', { ...read, max_concurrency: 1 }, effects.handler('narrow')),
    skillFiles('front', { ...read, dependencies: ['narrow'] }, FRONT),
    skillFiles('text', read, "export default ({ length }) => 'x'.repeat(length);"),
    skillFiles('remote', { ...read, remote: { method: 'GET', url: `http://127.0.0.1:${service.address().port}` } }),
  ];
  server = await startServer({ skills: Object.assign({}, ...skills), env: { ...effects.env, SHOP_KEY: SECRET } });
  [heavy, quiet] = [await addKey(server, 'agent'), await addKey(server, 'agent')];
});
afterAll(() => server.stop().then(() => service.close()));

const call = ({ headers }, skill, input) => server.api('POST', '/execute', { skill, input }, headers);
async function callOverMcp({ headers }, name, input, options = '') {
  const response = await fetch(`${server.url}/mcp${options}`, {
    method: 'POST',
    headers: {
      ...headers,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      'mcp-protocol-version': '2025-11-25',
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: input } }),
  });
  return (await response.json()).result;
}

it('passes large values on whole and masked, over REST and MCP, and from an HTTP service', async () => {
  const input = { key: SECRET, rows };
  const masked = JSON.stringify({ key: '[masked]', rows });
  const { body } = await call(heavy, 'echo', input);
  expect(JSON.stringify(body.data)).toBe(masked);
  const [span] = (await server.api('GET', `/traces/${body.trace_id}`)).body.spans;
  expect(span.input).toMatchObject({ $truncated: true, preview: expect.stringContaining('{"key":"[masked]"') });
  expect((await callOverMcp(heavy, 'echo', input)).content[0].text).toBe(masked);
  expect(JSON.stringify((await call(heavy, 'remote')).body.data)).toBe(JSON.stringify({ rows }));
});

it('reads a large body of unknown length, and says what is wrong with a damaged one', async () => {
  const text = JSON.stringify({ skill: 'echo', input: { rows } });
  const sent = { method: 'POST', headers: heavy.headers, body: new Blob([text]).stream(), duplex: 'half' };
  expect((await (await fetch(`${server.url}/api/v1/execute`, sent)).json()).data.rows).toHaveLength(rows.length);
  expect((await server.api('POST', '/execute', text.slice(0, -5))).body.detail_code).toBe('request.body_not_json');
});

it("refuses the key whose large inputs fill the budget and its queue, and serves another's", async () => {
  const headers = { ...heavy.headers, 'content-length': 4_000_000 };
  const uploads = Array.from({ length: 265 }, () =>
    request(`${server.url}/api/v1/execute`, { method: 'POST', headers, agent: false }).on('error', () => {}),
  );
  const refusal = await new Promise((resolve) => {
    for (const upload of uploads) upload.once('response', resolve).write('{');
  });
  expect([refusal.statusCode, refusal.headers['retry-after']]).toEqual([429, '1']);
  const body = new Blob([JSON.stringify({ skill: 'echo', input: { rows } })]).stream();
  const unknownLength = { method: 'POST', headers: heavy.headers, body, duplex: 'half' };
  expect((await fetch(`${server.url}/api/v1/execute`, unknownLength)).status).toBe(429);
  const others = [await call(heavy, 'echo', {}), await call(quiet, 'echo', { rows })];
  expect(others.map(({ body }) => body.ok)).toEqual([true, true]);
  for (const upload of uploads) upload.destroy();
  expect((await call(heavy, 'echo', { rows })).body.ok).toBe(true);
});

it("refuses the key that fills a skill's queue, with the time to wait, and not as a failure of a skill or rollout", async () => {
  await ship(server, (await rescan(server, { 'front/handler.ts': `${FRONT} // 2` }))[0].id, { percent: 50 });
  effects.set('hang narrow');
  const first = call(heavy, 'narrow', { as: 'first' });
  await expect.poll(effects.lines).toEqual(['narrow first']);
  const leaving = new AbortController();
  const body = JSON.stringify({ skill: 'narrow', input: { as: 'heavy' } });
  const flood = Array.from({ length: 1001 }, () =>
    fetch(`${server.url}/api/v1/execute`, { method: 'POST', headers: heavy.headers, body, signal: leaving.signal }),
  );
  const refused = await Promise.race(flood);
  const error = { code: 'OVERLOADED', retryable: true, retry_after_seconds: 1 };
  expect([refused.headers.get('retry-after'), await refused.json()]).toMatchObject(['1', { error }]);
  expect(await callOverMcp(heavy, 'narrow', {})).toMatchObject({ isError: true, _meta: { error } });
  const listed = async (outcome) =>
    (await server.api('GET', `/traces?skill=narrow&outcome=${outcome}`)).body.items.length;
  const patient = call(quiet, 'narrow', { as: 'quiet' });
  await expect.poll(() => listed('refused')).toBe(3);
  expect((await call(heavy, 'front', {})).body).toMatchObject({ error });
  leaving.abort();
  await Promise.allSettled(flood);
  effects.clear('hang narrow');
  expect([(await first).body.ok, (await patient).body.ok, await listed('failed')]).toEqual([true, true, 0]);
  expect(effects.lines().indexOf('narrow quiet')).toBeLessThan(3);
  expect((await call(heavy, 'front', {})).body.ok).toBe(true);
  const guarded = async () => {
    const [{ stable, candidate }] = (await server.api('GET', '/rollouts?skill=front')).body.items;
    return [stable.calls + candidate.calls, stable.failed_calls + candidate.failed_calls];
  };
  await expect.poll(guarded).toEqual([1, 0]);
});

it('tells a client whose searches are refused when to try again', async () => {
  const query = 'echo '.repeat(400);
  const results = await Promise.all(
    Array.from({ length: 100 }, () => callOverMcp(heavy, 'search_skills', { query }, '?mode=search')),
  );
  expect(results.find(({ isError }) => isError)).toMatchObject({
    content: [{ text: expect.stringContaining('Wait 1 s') }],
    _meta: { error: { code: 'OVERLOADED', retry_after_seconds: 1 } },
  });
});

it("one key's failures pause no other key, and oversized results pause nobody", async () => {
  const codes = async (key, length, count) => {
    const seen = [];
    while (seen.length < count) seen.push((await call(key, 'text', { length })).body.error?.code);
    return [...new Set(seen)];
  };
  expect(await codes(heavy, 4_200_000, 11)).toEqual(['INVALID_RESULT']);
  expect(await codes(heavy, -1, 11)).toEqual(['EXECUTION_FAILED', 'CIRCUIT_OPEN']);
  expect((await call(quiet, 'text', { length: 1 })).body.data).toBe('x');
});
