import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { buildHttpRequest } from '@/lib/gateway/runtimes/http/request';
import { checkInput } from '@/lib/gateway/validation/checks';
import { convertDocument } from './convert';
import { parseDocument } from './document';

const NOTHING = { imported: [], takenNames: [], offered: [] };
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const text = { type: 'string' };
const posts = (schema, type = 'application/json', more = {}) => ({
  post: { requestBody: { required: true, content: { [type]: { schema, ...more } } } },
});
const convert = (document, options = {}, install = NOTHING) =>
  convertDocument(
    {
      ...(!document.swagger && { openapi: '3.0.3', servers: [{ url: 'http://h' }] }),
      info: { title: 'Shop' },
      ...document,
    },
    options,
    install,
  ).operations;
const skillOf = (item, schemas = {}, path = '/a') =>
  convert({ paths: { [path]: item }, components: { schemas } })[0].skill.definition;
function requestOf(definition, given) {
  const checked = checkInput(definition, given);
  if (!checked.valid) throw new Error(checked.faults[0].message);
  const secrets = Object.fromEntries(definition.secrets.map((name) => [name, 'u:p']));
  return buildHttpRequest(definition.remote, checked.input, secrets);
}

it('merges allOf, drops read-only fields, sends null, and sends no default', () => {
  const Base = {
    required: ['id', 'name'],
    additionalProperties: false,
    properties: { id: { readOnly: true, ...text }, name: text },
  };
  const more = {
    properties: { note: { nullable: true, allOf: [ref('Note')] }, size: { type: 'integer', default: 5 } },
  };
  const skill = skillOf(posts({ allOf: [ref('Base'), more] }), { Base, Note: { ...text, enum: ['a'] } });
  expect(skill.parameters).toMatchObject({ required: ['name'], properties: { size: { description: 'Default: 5' } } });
  expect(requestOf(skill, { name: 'x', note: null }).body).toBe('{"name":"x","note":null}');
  expect(() => requestOf(skill, { name: 'x', id: '1' })).toThrow(/id/);
});

it('checks a schema that refers to itself at every depth', () => {
  const Node = {
    type: 'object',
    properties: { n: { type: 'integer' }, children: { type: 'array', items: ref('Node') } },
  };
  const skill = skillOf(posts(ref('Node')), { Node });
  const tree = (n) => Array.from({ length: 20 }).reduce((inner) => ({ children: [inner] }), { n });
  expect(JSON.parse(requestOf(skill, tree(1)).body)).toEqual(tree(1));
  expect(() => requestOf(skill, tree('x'))).toThrow(/integer/);
});

it.each(['properties', 'allOf', 'oneOf'])('stays small when references fan out through %s', (keyword) => {
  const level = (next) => {
    const all = Array.from({ length: 10 }, () => ref(next));
    return { [keyword]: keyword === 'properties' ? { ...all } : all };
  };
  const schemas = Object.fromEntries(Array.from({ length: 60 }, (_, at) => [`S${at}`, level(`S${at + 1}`)]));
  const skill = skillOf(posts(ref('S0')), { ...schemas, S60: { properties: { a: text } } });
  expect(JSON.stringify(skill.parameters).length).toBeLessThan(20_000);
});

it('takes the fields of every branch of a union, with the values of its discriminator', () => {
  const animal = (field) => ({ required: ['kind', field], properties: { kind: text, [field]: text } });
  const discriminator = { propertyName: 'kind', mapping: { dog: ref('Dog').$ref } };
  const skill = skillOf(posts({ oneOf: [ref('Cat'), ref('Dog')], discriminator }), {
    Cat: animal('purr'),
    Dog: animal('bark'),
  });
  expect(skill.parameters).toMatchObject({
    description: 'Give the fields of one of these sets: (kind, purr) or (kind, bark).',
    required: ['kind'],
    properties: { kind: { anyOf: [{ enum: ['Cat'] }, { enum: ['dog'] }] }, purr: text, bark: text },
  });
});

it('reads a parent that lists its own children as choices', () => {
  const Pet = { properties: { kind: text }, oneOf: [ref('Cat')], discriminator: { propertyName: 'kind' } };
  const Cat = { allOf: [ref('Pet'), { properties: { lives: { type: 'integer' } } }] };
  const skill = skillOf(posts({ properties: { pet: ref('Pet') } }), { Pet, Cat });
  expect(requestOf(skill, { pet: { kind: 'Cat', lives: 9 } }).body).toBe('{"pet":{"kind":"Cat","lives":9}}');
  expect(() => requestOf(skill, { pet: { kind: 'Dog' } })).toThrow(/Cat/);
});

it('sends a body that is not an object whole, and no body where none is given', () => {
  expect(requestOf(skillOf(posts({ type: 'array' })), { body: [1] }).body).toBe('[1]');
  expect(requestOf(skillOf(posts(text, 'text/csv')), { body: 'a,b' }).body).toBe('a,b');
  expect([...requestOf(skillOf(posts({}, 'image/png')), { body: '/wA=' }).body]).toEqual([255, 0]);
  const optional = {
    delete: { requestBody: { content: { 'application/json': { schema: { properties: { a: text } } } } } },
  };
  for (const item of [{ post: {} }, optional]) {
    const { body, headers } = requestOf(skillOf(item), {});
    expect([body, headers]).toEqual([undefined, {}]);
  }
});

it('reads Swagger 2', () => {
  const list = (name, place, collectionFormat) => ({ name, in: place, type: 'array', items: text, collectionFormat });
  const parameters = [
    list('a', 'query'),
    list('b', 'Query ', 'multi'),
    list('c', 'formData', 'pipes'),
    list('d', 'formData'),
  ];
  const [form, json] = convert({
    swagger: '2.0',
    host: 'h',
    basePath: '/v1',
    security: [{ login: [] }],
    securityDefinitions: { login: { type: 'basic' } },
    paths: {
      '/a': {
        post: { parameters },
        put: { parameters: [{ in: 'body', name: 'x', schema: { $ref: '#/definitions/A' } }] },
      },
    },
    definitions: { A: { properties: { n: { type: 'integer', 'x-nullable': true } } } },
  }).map(({ skill }) => skill.definition);
  const two = ['1', '2'];
  expect(requestOf(form, { a: two, b: two, c: two, d: two })).toEqual({
    method: 'POST',
    url: 'https://h/v1/a?a=1,2&b=1&b=2',
    headers: { 'content-type': 'application/x-www-form-urlencoded', authorization: 'Basic dTpw' },
    body: 'c=1%7C2&d=1,2',
  });
  expect(requestOf(json, { n: null }).body).toBe('{"n":null}');
});

it('names each unusable operation with its reason, and loads the rest', () => {
  const operations = convert({
    paths: {
      '/file': posts({ $ref: './other.yaml#/A' }),
      '/url': { $ref: 'http://127.0.0.1:9/item' },
      '/broken': posts(ref('Missing')),
      '/xml': posts({ properties: { a: text } }, 'application/xml'),
      '/tls': { get: { security: [{ tls: [] }] } },
      '/trace': { trace: {} },
      '/host': { get: { servers: [{ url: 'https://{SECRET}.example.com' }] } },
      '/fine': { get: { responses: { 200: { $ref: './answer.yaml' } } } },
    },
    components: { securitySchemes: { tls: { type: 'mutualTLS' } } },
  });
  expect(operations.map(({ summary }) => summary.reason?.code.slice('openapi.'.length))).toEqual([
    'external_reference',
    'external_reference',
    'broken_reference',
    'unknown_body',
    'unknown_security',
    'unknown_method',
    'no_server',
    undefined,
  ]);
});

it('lets a document reach no secret but those under OPENAPI_, and no end user', () => {
  const document = {
    info: { title: 'OpenAI' },
    security: [{ api_key: [] }],
    components: { securitySchemes: { api_key: { type: 'apiKey', in: 'query', name: 'key' } } },
    paths: { '/{ctx.user}/{OPENAPI_OPEN_AI_API_KEY}': { get: { parameters: [{ in: 'query', name: 'token' }] } } },
  };
  const [{ skill, summary }] = convert(document);
  expect(skill.definition).toMatchObject({
    secrets: ['OPENAPI_OPEN_AI_API_KEY'],
    remote: { url: 'http://h/{ctx_user}/{path_OPENAPI_OPEN_AI_API_KEY}' },
  });
  expect(summary.warnings).toContainEqual({ kind: 'credential', detail: 'token' });
  const { definition } = convert(document, { secrets: { api_key: null, token: 'MINE' } })[0].skill;
  expect(definition.secrets).toEqual(['MINE']);
  expect(requestOf(definition, { ctx_user: 'a', OPENAPI_OPEN_AI_API_KEY: 'b' }).url).toBe('http://h/a/b?token=u%3Ap');
});

it('gives every operation a name of its own, and warns of thin descriptions and look-alikes', () => {
  const get = (operationId, summary) => ({ get: { operationId, summary } });
  const long = 'Lists the orders of one customer, with the newest first and the cancelled ones left out';
  const paths = {
    '/a': get('orders/list', long),
    '/b': get('orders/list', `${long} too`),
    '/c': get('taken', 'Pets'),
    '/d/{id}': get(),
  };
  const install = { ...NOTHING, takenNames: ['taken'] };
  expect(
    convert({ paths }, {}, install).map(({ summary }) => [summary.skill, ...summary.warnings.map(({ kind }) => kind)]),
  ).toEqual([
    ['orders_list', 'look_alike'],
    ['orders_list_get_b', 'look_alike'],
    ['shop_taken', 'thin', 'renamed'],
    ['get_d_id', 'thin'],
  ]);
});

it('gives a skill or a reason of its own for any JSON in an operation', () => {
  const key = fc.constantFrom(
    ...'type properties items allOf oneOf enum required default pattern minimum nullable $ref __proto__ constructor'.split(
      ' ',
    ),
  );
  const leaf = fc.constantFrom(null, true, 1, -1, '', 'string', 'array', 'object', '(', '#/paths', ref('A'));
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      leaf,
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(key, tie('value'), { maxKeys: 4 }),
    ),
  }));
  fc.assert(
    fc.property(value, value, value, (schema, A, other) => {
      const post = {
        ...posts(schema).post,
        tags: other,
        security: other,
        parameters: [other, { in: 'query', name: 'q', schema }],
      };
      const [{ skill, summary }] = convert({
        paths: { '/a': { post, servers: other } },
        components: { schemas: { A } },
      });
      expect(skill ? 'openapi.' : summary.reason.code, String(summary.reason)).toMatch(/^openapi\./);
    }),
    { seed: 1, numRuns: 300 },
  );
});

it('reads YAML with anchors, and refuses aliases that explode, other versions and too much gzip', () => {
  const parse = (source) => parseDocument(Buffer.from(source));
  expect(parse('\uFEFFopenapi: 3.0\r\na: &a {b: 2026-01-01}\r\nc: {<<: *a}').c).toEqual({ b: '2026-01-01' });
  const levels = Array.from({ length: 30 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}, *a${at}]`);
  expect(() => parse(['openapi: 3.1.0', 'a0: &a0 x', ...levels].join('\n'))).toThrow(/aliases/);
  expect(() => parse('openapi: 3.1.0\na: &a [*a]')).toThrow(/aliases/);
  expect(() => parse('swagger: "1.2"')).toThrow(/Version 1.2/);
  expect(() => parse('openapi: 3.1.0\na: [')).toThrow(/\(\d+:\d+\)/);
  expect(() => parse(Buffer.concat(Array(40).fill(gzipSync(Buffer.alloc(2 ** 20)))))).toThrow(/32 MB/);
  expect(parse('[{"name": "openapi"}]')).toBeNull();
});
