import { afterAll, beforeAll, expect, it } from 'vitest';
import { addKey } from '@/lib/testing/people';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

let server: TestServer;
beforeAll(async () => {
  const skills = {
    ...skillFiles(
      'hash_text',
      { description: 'Hashes a secret text.', internal: true, read_only: true },
      'export default () => 7;',
    ),
    ...skillFiles(
      'sign_text',
      { dependencies: ['hash_text'], read_only: true },
      'export default (_, ctx) => ctx.call("hash_text");',
    ),
    ...skillFiles('by_flow', { steps: [{ id: 'hash', skill: 'hash_text' }] }),
  };
  server = await startServer({ skills });
});
afterAll(() => server.stop());

async function mentions(): Promise<boolean[]> {
  const { headers } = await addKey(server, 'agent');
  const ask = async (method, path, body?) => (await server.api(method, path, body, headers)).body;
  const listed = await fetch(`${server.url}/mcp`, {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' }),
  });
  return [
    (await ask('GET', '/skills')).items.map(({ name }) => name),
    await ask('GET', '/tools'),
    await ask('POST', '/route', { query: 'hash a secret text' }),
    (await ask('POST', '/execute', { skill: 'hash_txt' })).error.hint,
    await listed.json(),
  ].map((answer) => JSON.stringify(answer).includes('hash_text'));
}

it('an internal skill is in no list, routing or hint, but skills and flows call it, and operators see it', async () => {
  expect(await mentions()).toEqual(Array(5).fill(false));
  for (const caller of ['sign_text', 'by_flow'])
    expect(await server.execute(caller)).toMatchObject({ ok: true, data: 7 });
  expect((await server.api('GET', '/skills')).body.items).toContainEqual(
    expect.objectContaining({ name: 'hash_text', internal: true }),
  );
});

it('offering it is a change like any other, and its review shows the queries that it would take', async () => {
  const { review_id } = (await server.api('POST', '/skills/hash_text/versions', { changes: { internal: false } })).body;
  expect((await server.api('GET', `/reviews/${review_id}`)).body.impact.moved).toMatchObject([{ after: 'hash_text' }]);
  await ship(server, review_id);
  expect(await mentions()).toEqual(Array(5).fill(true));
});
