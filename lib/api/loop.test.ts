// The whole loop, for an agent that only speaks MCP and sends no `_meta`.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { addKey } from '@/lib/testing/people';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

const KEY_WORDS = ['order', 'courier', 'never', 'showed', 'cost'];
const ABOUT_COURIERS = ['yesterday', 'today', 'again', 'at home', 'at work', 'on Friday'].map(
  (when) => `my order: the courier never showed ${when}`,
);

let server: TestServer;
let agent: Awaited<ReturnType<typeof addKey>>;
beforeAll(async () => {
  const common = { read_only: true, parameters: { id: { type: 'string' } } };
  const skills = {
    ...skillFiles('query_order', { ...common, description: 'Says what an order cost.' }, ECHO),
    ...skillFiles('track_parcel', { ...common, description: 'Says where a parcel is.' }, ECHO),
  };
  server = await startServer({ skills });
  agent = await addKey(server, 'agent');
});
afterAll(() => server.stop());

const get = async (path) => (await server.api('GET', path)).body;
const post = async (path, body = {}) => (await server.api('POST', path, body)).body;

/** One conversation. Like a model, the agent knows only the list, and picks the tool that shares most words with the request. */
async function converse(request, wanted, more = {}) {
  const client = new Client({ name: 'agent', version: '1' });
  const address = new URL(`${server.url}/mcp?ask=query`);
  await client.connect(new StreamableHTTPClientTransport(address, { requestInit: { headers: agent.headers } }));
  const overlap = ({ description }) =>
    KEY_WORDS.filter((word) => request.includes(word) && description.includes(word)).length;
  const [{ name }] = (await client.listTools()).tools.toSorted((a, b) => overlap(b) - overlap(a));
  const { structuredContent, _meta } = await client.callTool({
    name,
    arguments: { id: '7', user_request: request },
    ...more,
  });
  await client.close();
  expect(structuredContent).toEqual({ id: '7' });
  // The user's thumbs-down reaches SkillOps from the application around the agent.
  if (name !== wanted)
    await server.api(
      'POST',
      '/feedback',
      { trace_id: _meta.trace_id, outcome: 'wrong_skill', expect_skill: wanted },
      agent.headers,
    );
  return name;
}

it('a miss becomes a case, a suggested fix, a review and a gray release, which proves it better', async () => {
  expect(await converse('what did my order cost', 'query_order')).toBe('query_order');
  for (const request of ABOUT_COURIERS) expect(await converse(request, 'track_parcel')).toBe('query_order');

  const { items, groups } = await get('/misses');
  expect(items).toEqual(
    ABOUT_COURIERS.toReversed().map((query) =>
      expect.objectContaining({ query, chosen: 'query_order', expected: 'track_parcel', signal: 'wrong_skill' }),
    ),
  );
  expect(groups).toMatchObject([{ count: 6 }]);
  expect(await post('/misses/confirm', { ids: items.map(({ id }) => id), expect_skill: 'track_parcel' })).toMatchObject(
    { cases: 6 },
  );

  const { changes, estimate } = await post('/skills/track_parcel/suggest');
  expect(estimate).toEqual({ cases: 2, before: 0, after: 1 });
  const { review_id, version } = await post('/skills/track_parcel/versions', { changes });
  expect((await get(`/reviews/${review_id}`)).impact.fixed).toHaveLength(6);
  await ship(server, review_id, { percent: 50 });

  // With 70 sessions, stable gets fewer than the nine that a proof needs in one run of 100 billion.
  const choices = [];
  for (let day = 1; day <= 70; day++)
    choices.push(await converse(`order ${day}: no courier, he never showed`, 'track_parcel'));
  const right = choices.filter((name) => name === 'track_parcel').length;
  const [{ id }] = (await get('/rollouts')).items;
  await expect
    .poll(() => get(`/rollouts/${id}`))
    .toMatchObject({
      status: 'running',
      proven_better: true,
      selection: { stable: { right: 0, wrong: 70 - right }, candidate: { right, wrong: 0 } },
      stable_only_callers: [],
    });

  await server.api('PUT', '/skills/track_parcel/rollout', { version, percent: 100 });
  expect(await converse(ABOUT_COURIERS[0], 'track_parcel')).toBe('track_parcel');
  expect((await get('/reports/current')).fixes).toMatchObject([
    { skill: 'track_parcel', version, state: 'released', proven_better: true, gain: 1 },
  ]);
});

it('a caller whose calls do not follow the arm that it was shown is named, and proves nothing', async () => {
  await ship(
    server,
    (await post('/skills/query_order/versions', { changes: { description: 'What an order cost.' } })).review_id,
    { percent: 50 },
  );
  await converse('what did my order cost', 'track_parcel', { _meta: { trace_id: 'own' } });
  await converse('what did my order cost', 'query_order');
  const [{ id }] = (await get('/rollouts')).items;
  const read = async () => {
    const { stable, candidate, selection, stable_only_callers } = await get(`/rollouts/${id}`);
    const total = (key) => selection.stable[key] + selection.candidate[key];
    return [stable.wrong_skill + candidate.wrong_skill, total('right'), total('wrong'), stable_only_callers];
  };
  await expect.poll(read).toEqual([1, 1, 0, [expect.objectContaining({ reason: 'unmatched_list', calls: 1 })]]);
});
