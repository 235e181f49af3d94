import { once } from 'node:events';
import { createServer } from 'node:http';
import path from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { runCli } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { type OpenApiValidator, startOpenApiValidator } from '@/lib/testing/openapi-validator';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';

const text = { type: 'string' };
const integers = { type: 'array', items: { type: 'integer' } };
const responses = { 200: { description: 'OK' } };
const bodyOf = (type, properties, more = {}) => ({
  required: true,
  content: { [type]: { schema: { type: 'object', properties }, ...more } },
});
const shop = () => ({
  openapi: '3.0.3',
  info: { title: 'Shop', version: '1' },
  security: [{ key: [] }],
  components: { securitySchemes: { key: { type: 'apiKey', in: 'header', name: 'X-Key' } } },
  paths: {
    '/orders/{id}': {
      parameters: [{ name: 'id', in: 'path', required: true, description: 'An id.', schema: text }],
      get: {
        operationId: 'getOrder',
        tags: ['orders'],
        description: 'Gets an order.',
        parameters: [
          { name: 'id', in: 'query', explode: false, schema: integers },
          { name: 'X-Lines', in: 'header', schema: integers },
          { name: 'theme', in: 'cookie', schema: text },
          {
            name: 'near',
            in: 'query',
            style: 'deepObject',
            explode: true,
            schema: { type: 'object', properties: { city: text } },
          },
        ],
        responses,
      },
      put: {
        operationId: 'putOrder',
        tags: ['orders'],
        requestBody: bodyOf('application/json', { id: { type: 'integer' }, note: { ...text, nullable: true } }),
        responses,
      },
    },
    '/notes': {
      post: {
        operationId: 'addNote',
        requestBody: bodyOf('application/x-www-form-urlencoded', { text, to: integers }),
        responses,
      },
      put: {
        operationId: 'upload',
        requestBody: bodyOf('multipart/form-data', { file: { ...text, format: 'binary' }, title: text }),
        responses,
      },
    },
  },
});

let server: TestServer;
let validator: OpenApiValidator;
beforeAll(async () => {
  const env = { OPENAPI_SHOP_KEY: 'the-key-of-the-shop' };
  [server, validator] = await Promise.all([startServer({ skills: {}, env }), startOpenApiValidator()]);
  await validator.load(shop());
});
afterAll(() => Promise.all([server.stop(), validator.stop()]));

const upload = async (document, more?, headers?) =>
  (
    await server.api(
      'POST',
      '/import',
      { content: Buffer.from(stringify(document)).toString('base64'), ...more },
      headers,
    )
  ).body;
const changesOf = ({ openapi }) => Object.fromEntries(openapi.operations.map(({ skill, change }) => [skill, change]));
const reviewOf = async (id) => (await server.api('GET', `/reviews/${id}`)).body;

it('proposes the operations as one review, and sends requests that an independent validator reads back', async () => {
  const { review_id } = await upload(shop(), { base_url: validator.url });
  expect(await upload(shop())).toMatchObject({
    review_id: null,
    openapi: { operations: Array(4).fill({ change: 'waiting' }) },
  });
  const { changes, sent_secrets } = await reviewOf(review_id);
  expect(changes).toHaveLength(4);
  expect(sent_secrets).toMatchObject([
    { secret: 'OPENAPI_SHOP_KEY', host: validator.url, is_set: true, other_hosts: [] },
  ]);
  await ship(server, review_id);
  const skills = (await server.api('GET', '/skills')).body.items;
  expect(skills.filter(({ read_only }) => read_only).map(({ name }) => name)).toEqual(['getOrder']);

  const odd = 'a&b=c +é';
  const read = async (skill, input) => (await server.execute(skill, input)).data;
  expect(
    await read('getOrder', { id: odd, query_id: [1, 2], 'X-Lines': [3, 4], theme: 'dark', near: { city: odd } }),
  ).toEqual({
    errors: [],
    path: { id: odd },
    query: { id: [1, 2], near: { city: odd } },
    header: { 'X-Lines': [3, 4] },
    cookie: { theme: 'dark' },
    body: null,
  });
  for (const [skill, input, body] of [
    ['putOrder', { id: 'a', body_id: 7, note: null }, { id: 7, note: null }],
    ['addNote', { text: odd, to: [1, 2] }, { text: odd, to: [1, 2] }],
    ['upload', { file: { filename: 'a.txt', base64: 'aGk=' }, title: odd }, { file: 'hi', title: odd }],
  ])
    expect(await read(skill, input), skill).toMatchObject({ errors: [], body });
});

it('proposes only what changed, marks what breaks, and keeps what people wrote', async () => {
  const { parameters } = (await server.api('GET', '/skills/getOrder')).body.definition;
  parameters.properties.id.description = 'The number on the receipt.';
  const changes = { description: 'Use when a customer asks about an order.', parameters };
  await ship(server, (await server.api('POST', '/skills/getOrder/versions', { changes })).body.review_id);

  const next = shop();
  const { get, put } = next.paths['/orders/{id}'];
  get.description = 'Gets one order.';
  get.parameters.push({ name: 'region', in: 'query', required: true, schema: text });
  put.description = 'Replaces an order.';
  delete next.paths['/notes'].put;
  const result = await upload(next);
  expect(changesOf(result)).toEqual({ getOrder: 'changed', putOrder: 'changed', addNote: 'same' });
  expect(result.openapi).toMatchObject({ gone: ['upload'], base_url: validator.url });
  expect(result.openapi.operations.map(({ breaking }) => breaking)).toEqual([true, false, false]);
  expect(await reviewOf(result.review_id)).toMatchObject({
    sent_secrets: [],
    changes: [
      { skill: 'getOrder', breaking: true, kept: ['description'], conflicts: [] },
      { skill: 'putOrder', breaking: false, parts: ['description'] },
    ],
  });
  await ship(server, result.review_id);
  expect((await server.api('GET', '/skills/getOrder')).body.definition).toMatchObject({
    description: changes.description,
    parameters: { required: ['id', 'region'], properties: { id: { description: 'The number on the receipt.' } } },
  });
  expect((await upload(next)).review_id).toBeNull();
});

it('shows the reviewer a secret that would go to another host, and proposes a rejected change again', async () => {
  const host = 'http://127.0.0.1:9';
  const moved = () => upload(shop(), { base_url: host, only: ['addNote'] });
  const { review_id } = await moved();
  expect((await reviewOf(review_id)).sent_secrets).toEqual([
    { secret: 'OPENAPI_SHOP_KEY', host, skills: ['addNote'], is_set: true, other_hosts: [validator.url] },
  ]);
  await server.api('POST', `/reviews/${review_id}/reject`, { comment: 'No.' });
  expect((await moved()).review_id).toMatch(/^rev/);
});

it('forgets the base URL and the secrets of an import that was rejected or rolled back', async () => {
  const host = 'http://127.0.0.1:9';
  const moved = async () =>
    (await upload(shop(), { base_url: host, secrets: { key: 'OTHER_KEY' }, only: ['addNote'] })).review_id;
  const remembered = async () => (await upload(shop(), { only: ['addNote'], preview: true })).openapi.operations[0];
  const asBefore = { change: 'same', host: validator.url, secrets: [{ name: 'OPENAPI_SHOP_KEY' }] };
  await server.api('POST', `/reviews/${await moved()}/reject`, { comment: 'No.' });
  expect(await remembered()).toMatchObject(asBefore);
  await ship(server, await moved());
  expect(await remembered()).toMatchObject({ change: 'same', host, secrets: [{ name: 'OTHER_KEY' }] });
  await server.api('POST', '/skills/addNote/rollback', {});
  expect(await remembered()).toMatchObject(asBefore);
});

it('proposes, releases and rolls back many skills without a statement for each', async () => {
  await server.sql(`
    CREATE TABLE writes (transaction bigint DEFAULT txid_current());
    CREATE FUNCTION count_write() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO writes DEFAULT VALUES; RETURN NULL; END'`);
  for (const table of ['skills', 'versions', 'proposals', 'sources', 'rollouts', 'audit_events'])
    await server.sql(`CREATE TRIGGER counted AFTER INSERT OR UPDATE ON ${table} EXECUTE FUNCTION count_write()`);
  const names = Array.from({ length: 30 }, (_, index) => `read${10 + index}`);
  async function propose(description) {
    const paths = Object.fromEntries(names.map((id) => [`/${id}`, { get: { operationId: id, description } }]));
    return (await upload({ openapi: '3.1.0', info: { title: 'Many' }, paths }, { base_url: validator.url })).review_id;
  }
  const [first, gray] = [await propose('One.'), { percent: 10 }];
  await ship(server, first, gray);
  await server.api('PUT', `/reviews/${first}/rollout`, { percent: 50 });
  await server.api('PUT', `/reviews/${first}/rollout`, { percent: 100 });
  const second = await propose('Two.');
  await ship(server, second, gray);
  await server.api('POST', `/reviews/${second}/rollback`, {});
  await ship(server, await propose('Three.'));

  const events = await server.sql(
    `SELECT array_agg(action ORDER BY id) AS actions FROM audit_events WHERE target = ANY($1) GROUP BY target`,
    [names],
  );
  const reviewed = ['review.opened', 'review.approved'];
  const actions = [
    [...reviewed, 'rollout.started', 'rollout.moved', 'skill.released'],
    [...reviewed, 'rollout.started', 'rollout.rolled_back'],
    [...reviewed, 'skill.released'],
  ].flat();
  expect(events).toEqual(names.map(() => ({ actions })));
  const stable = await server.sql(
    `SELECT enabled, cardinality(earlier) AS earlier, definition->>'description' AS description
     FROM skills JOIN versions ON id = stable_id WHERE name = ANY($1)`,
    [names],
  );
  expect(stable).toEqual(names.map(() => ({ enabled: true, earlier: 1, description: 'Three.' })));
  const [{ count }] = await server.sql('SELECT count(*)::int FROM writes GROUP BY transaction ORDER BY 1 DESC LIMIT 1');
  expect(count).toBeLessThan(names.length / 2);
});

it("leaves another team's skills alone, and downloads a document only for an admin", async () => {
  const site = createServer(({ url }, response) =>
    url === '/old' ? response.writeHead(302, { location: '/v1/doc' }).end() : response.end(JSON.stringify(shop())),
  );
  await once(site.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${site.address().port}`;
  await server.api('POST', '/teams', { name: 'sales' });
  const { key } = (await server.api('POST', '/keys', { name: 'sales', role: 'admin', team: 'sales' })).body;
  const ofTeam = { authorization: `Bearer ${key}` };
  const request = { url: `${origin}/v1/doc`, api_name: 'Till', only: ['addNote'], preview: true };
  const [asTeam, asAdmin, redirected] = await Promise.all([
    server.api('POST', '/import', request, ofTeam),
    server.api('POST', '/import', request),
    server.api('POST', '/import', { url: `${origin}/old` }),
  ]);
  site.close();
  expect(asTeam.status).toBe(403);
  expect(asAdmin.body.openapi.operations).toMatchObject([{ skill: 'till_addNote', host: origin }]);
  expect(redirected.body.detail).toContain(`redirects to ${origin}/v1/doc`);
  expect(changesOf(await upload(shop(), { base_url: origin, only: ['addNote'] }, ofTeam))).toEqual({
    shop_addNote: 'new',
  });
});

it('pulls skills into a folder, whose push then proposes nothing, even with the bounds of a 64-bit integer', async () => {
  const parameters = [{ name: 'after', in: 'query', schema: { type: 'integer', maximum: 2 ** 63 } }];
  const paths = { '/log': { get: { operationId: 'readLog', parameters } } };
  await ship(
    server,
    (await upload({ ...shop(), info: { title: 'Log' }, paths }, { base_url: validator.url })).review_id,
  );
  const [folder, env] = [makeFolder(), { SKILLOPS_URL: server.url, SKILLOPS_KEY: server.token }];
  expect((await runCli(['pull', folder], env)).output).toContain('readLog 1.0.0: added');
  expect(await runCli(['push', folder], env)).toMatchObject({
    code: 0,
    output: expect.not.stringContaining('/reviews/'),
  });
});

it('refuses with the cause, in the language asked for', async () => {
  const inChinese = { authorization: `Bearer ${server.token}`, 'skillops-language': 'zh-CN' };
  expect((await upload(shop(), { only: ['nope'] }, inChinese)).detail).toBe('文档中没有 ID 为 nope 的接口。');
  expect((await upload(shop(), { base_url: 'http://{SECRET}/' })).errors[0].path).toBe('base_url');
  expect((await server.api('POST', '/import', {})).body.detail).toMatch(/content.*url/);
  expect((await upload([{ name: 'tool' }], { only: ['tool'] })).detail).toMatch(/not an OpenAPI document/);
});

it('imports by tag from the command line', async () => {
  const file = path.join(makeFolder({ 'shop.yaml': stringify(shop()) }), 'shop.yaml');
  const flags = ['--tag', 'orders', '--api-name', 'Depot', '--base-url', validator.url, '--secret', 'key=DEPOT_KEY'];
  const { code, output } = await runCli(['import', file, ...flags], {
    SKILLOPS_URL: server.url,
    SKILLOPS_KEY: server.token,
  });
  expect([code, output.match(/^\w+(?= +[A-Z]+ \/)/gm)]).toEqual([0, ['depot_getOrder', 'depot_putOrder']]);
  expect(output).toContain(`The secret DEPOT_KEY (for key) is sent to ${validator.url}.\n${server.url}/reviews/`);
});
