import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { brokenRules, brokenSchemaRules } from '@/lib/testing/provider-rules';
import { compileSchema } from '@/lib/util/json-schema';
import { definitionSchema } from './definition';
import { aliasesOf, withOwnNames } from './parameter-aliases';
import { portablePattern } from './portable-pattern';
import { providerFindings } from './provider-findings';
import { providerSchema } from './provider-schema';
import { toolList } from './provider-tools';
import { PROVIDERS, TOOL_FORMATS } from './providers';
import { ToolNames, toolName } from './tool-name';

const object = (properties, more?) => ({ type: 'object', properties, ...more });
const skill = (parameters, name = 'find') =>
  definitionSchema.parse({ name, kind: 'code', description: '', parameters });
const listOf = (skills, format) => toolList({ catalogue: {}, settings: { toolExamples: true } }, skills, format);
const TEXT = { type: 'string' };

// Each generated schema comes with a valid value. `value(spell)` writes the declared names with `spell`.
const NAMES = [
  'id',
  'top',
  '$top',
  '订单号',
  '客户',
  'filter[id]',
  'page-size',
  'a.b',
  '2fa',
  'a b',
  'x'.repeat(70),
  'items',
];
const LEAVES = [
  [TEXT, 'a'],
  [true, { $top: 1 }],
  [{ type: 'object' }, { 订单号: [1] }],
  [{ type: 'array' }, [1]],
  [{ type: ['array', 'null'], items: true }, null],
  [{ type: 'array', prefixItems: [TEXT], items: false }, ['a']],
  [{ type: 'string', pattern: '^\\p{Lu}\\p{Ll}+$' }, 'Ada'],
  [{ type: 'string', pattern: '^[\\u4e00-\\u9fa5]+$' }, '张三'],
  [{ type: 'string', not: { pattern: '^(?=a)' } }, 'b'],
  [{ oneOf: ['^\\p{Lu}', '^\\p{Ll}'].map((pattern) => ({ type: 'string', pattern })) }, 'a'],
  [{ not: { $ref: '#/$defs/upper' } }, 'a'],
  [{ type: 'object', patternProperties: { '^\\p{L}$': TEXT }, additionalProperties: false }, { é: 'a' }],
].map(([schema, value]) => ({ schema, value: () => value }));
const TREE = object({ $id: TEXT, kids: { type: 'array', items: { $ref: '#/$defs/tree' } } }, { required: ['$id'] });
const $defs = { tree: TREE, upper: { type: 'string', pattern: '^\\p{Lu}' } };
const trees = ['#/$defs/tree', '#/$defs/tree/properties/kids/items'].map(($ref) => ({
  schema: { $ref, description: 'A tree.' },
  value: (spell) => ({ [spell('$id')]: 'a', kids: [{ [spell('$id')]: 'b' }] }),
}));

const objectOf = (child, names = NAMES, closed = fc.boolean()) =>
  fc
    .tuple(
      fc.uniqueArray(fc.tuple(fc.constantFrom(...names), child, fc.boolean()), {
        selector: ([name]) => name,
        maxLength: 3,
      }),
      closed,
    )
    .map(([fields, isClosed]) => ({
      schema: object(Object.fromEntries(fields.map(([name, { schema }]) => [name, schema])), {
        required: fields.filter(([, , isRequired]) => isRequired).map(([name]) => name),
        ...(isClosed && { additionalProperties: false }),
      }),
      value: (spell) => Object.fromEntries(fields.map(([name, { value }]) => [spell(name), value(spell)])),
    }));
const combined = (keyword, parts, value) => ({ schema: { [keyword]: parts.map(({ schema }) => schema) }, value });
const { node } = fc.letrec((tie) => ({
  node: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(...LEAVES, ...trees),
    objectOf(tie('node')),
    tie('node').map(({ schema, value }) => ({
      schema: { type: 'array', items: schema },
      value: (spell) => [value(spell)],
    })),
    tie('node').map((one) => combined('anyOf', [{ schema: { type: 'null' } }, one], one.value)),
  ),
}));
const open = (names) => objectOf(node, names, fc.constant(false));
const roots = fc
  .oneof(
    objectOf(node),
    fc.tuple(objectOf(node), objectOf(node)).map((two) => combined('anyOf', two, two[1].value)),
    fc
      .tuple(open(NAMES.slice(0, 6)), open(NAMES.slice(6)))
      .map((two) => combined('allOf', two, (spell) => ({ ...two[0].value(spell), ...two[1].value(spell) }))),
  )
  .map(({ schema, value }) => ({ schema: { type: 'object', properties: {}, ...schema, $defs }, value }));

describe.each(TOOL_FORMATS)('%s', (format) => {
  it('accepts every schema as it is listed, and valid arguments come back as they were', () => {
    const property = fc.property(roots, ({ schema, value }) => {
      const before = structuredClone(schema);
      expect(brokenRules(format, listOf([skill(schema)], format).tools)).toEqual([]);
      const { schema: listed, renamed } = providerSchema(schema, PROVIDERS[format]);
      const [own, sent] = [value((name) => name), value((name) => renamed.get(name) ?? name)];
      expect(compileSchema(listed, 'result')(sent)).toEqual([]);
      expect([withOwnNames(schema, sent), withOwnNames(schema, own)]).toEqual([own, own]);
      expect(schema).toEqual(before);
    });
    fc.assert(property, { seed: 20_260_101 + TOOL_FORMATS.indexOf(format), numRuns: 40 });
  });

  it('lists an ordinary schema as it is, and its checker refuses a bad one', () => {
    const plain = object({
      id: { ...TEXT, pattern: '^ORD\\d{4}$' },
      n: { anyOf: [TEXT, { type: 'null' }], default: null },
    });
    expect(providerSchema(plain, PROVIDERS[format]).schema).toBe(plain);
    expect(brokenSchemaRules(format, object({ value: true }, { anyOf: [{}] }))).toEqual([
      'rootIsPlain',
      'propertiesAreObjects',
    ]);
  });
});

it('makes one object of a union, and says which fields belong together', () => {
  const branch = (kind, field) => object({ kind: { const: kind }, [field]: TEXT }, { required: ['kind', field] });
  const { schema, lost } = providerSchema({ oneOf: [branch('mail', 'to'), branch('sms', 'phone')] }, PROVIDERS.openai);
  expect(schema).toEqual({
    ...object(
      { kind: { anyOf: [{ const: 'mail' }, { const: 'sms' }] }, to: TEXT, phone: TEXT },
      { required: ['kind'] },
    ),
    description: 'Give the fields of one of these sets: (kind = "mail", to) or (kind = "sms", phone).',
  });
  expect(lost).toEqual([{ path: '', keyword: 'oneOf' }]);
});

it('keeps references and defaults right when it renames, and leaves free-form data alone', () => {
  const own = object({
    $page: object({ $top: { type: 'integer' } }, { default: { $top: 5 } }),
    next: { $ref: '#/properties/$page' },
    data: { type: 'object' },
  });
  const { $page, $top } = Object.fromEntries(aliasesOf(own));
  const { schema } = providerSchema(own, PROVIDERS.anthropic);
  expect(brokenSchemaRules('anthropic', schema)).toEqual([]);
  expect(schema.properties[$page]).toMatchObject({ description: '$page', default: { [$top]: 5 } });
  const sent = { next: { [$top]: 1 }, data: { [$top]: 2 } };
  expect(withOwnNames(own, sent)).toEqual({ next: { $top: 1 }, data: { [$top]: 2 } });
  expect(aliasesOf(object({ $top: TEXT, top: TEXT })).get('$top')).toBe($top);
  expect(aliasesOf(object({ $top: TEXT, [$top]: TEXT })).get('$top')).not.toBe($top);
});

it('bounds what references can grow into', () => {
  const next = (level) => ({ $ref: `#/$defs/d${level + 1}` });
  const levels = Array.from({ length: 40 }, (_, at) => [`d${at}`, object(at < 39 ? { a: next(at), b: next(at) } : {})]);
  const { schema, lost } = providerSchema(
    object({ a: next(-1) }, { $defs: Object.fromEntries(levels) }),
    PROVIDERS.gemini,
  );
  expect(JSON.stringify(schema).length).toBeLessThan(100_000);
  expect(lost[0].keyword).toBe('$ref');
});

it.each([
  ['^\\d{3}(?:-\\w+)?\\\\p$', '^\\d{3}(?:-\\w+)?\\\\p$'],
  ['^[\\u4e00-\\u9fa5\\u002d]$', '^[一-龥\\x2d]$'],
  ['^[a\\]]$', '^[a\\]]$'],
  ...['\\p{L}', '(?!a)', '(?<a>b)', '(a)\\1', '\\u{1F600}', 'a{1,2000}', '[^]'].map((pattern) => [pattern, null]),
])('writes the pattern %s as %s', (pattern, portable) => {
  expect(portablePattern(pattern)).toBe(portable);
});

it('asks for strict mode only if the schema allows it', () => {
  const closed = object({ id: TEXT }, { additionalProperties: false, 'x-strict': true });
  const [fits, optional] = [skill({ ...closed, required: ['id'] }), skill(closed)];
  expect(listOf([fits, optional], 'openai_responses').tools.map(({ strict }) => strict)).toEqual([true, false]);
  expect(listOf([fits, optional], 'openai').tools.map((tool) => tool.function.strict)).toEqual([true, undefined]);
  expect(JSON.stringify(listOf([fits], 'anthropic'))).not.toContain('strict');
  expect([fits, optional].flatMap(providerFindings)).toMatchObject([
    { rule: 'provider_not_strict', detail: 'required (OpenAI)' },
  ]);
});

it('gives one finding for each kind of loss, and none for a rewrite that means the same', () => {
  const lossy = object({ $top: TEXT, 'page-size': TEXT, name: { pattern: '\\p{L}' } });
  expect(providerFindings(skill(lossy)).map(({ detail }) => detail)).toEqual([
    'name.pattern (OpenAI, Gemini, MCP)',
    '$top (Anthropic, Gemini, MCP); page-size (Gemini)',
  ]);
  expect(providerFindings(skill(object({ labels: { type: 'array' }, value: true })))).toEqual([]);
});

it('warns of a list that is too long', () => {
  const warned = (count) => {
    const skills = Array(count).fill(skill(object({})));
    return TOOL_FORMATS.filter((format) => listOf(skills, format).warnings);
  };
  expect([warned(128), warned(129)]).toEqual([[], ['openai', 'openai_responses', 'mcp']]);
  expect(warned(513)).toContain('gemini');
});

describe('tool names', () => {
  const row = (name, at = 0, more = {}) => ({
    name,
    keptToolName: null,
    createdAt: new Date(at),
    isReleased: true,
    ...more,
  });

  it('are unique, and a new skill changes none of them', () => {
    const name = fc.string({ unit: fc.constantFrom('a', '1', '_', '.', '/', '-', '订'), minLength: 1, maxLength: 3 });
    const property = fc.property(fc.uniqueArray(name, { minLength: 2, maxLength: 30 }), (names) => {
      const [before, after] = [names.slice(0, -1), names].map(
        (some) => new ToolNames(some.map((one, at) => row(one, at))),
      );
      for (const one of names) {
        expect(after.toolNameOf(one)).toMatch(/^[A-Za-z_][\w-]{0,63}$/);
        expect([after.toolNameOf(one), after.skillOf(after.toolNameOf(one))]).toEqual([before.toolNameOf(one), one]);
      }
    });
    fc.assert(property, { seed: 7 });
  });

  it('keep the name of an earlier release, which a proposal cannot take', () => {
    const kept = row('files.read', 1, { keptToolName: 'files_read' });
    const names = new ToolNames([kept, row('files/read'), row('files_read', 2, { isReleased: false })]);
    expect([names.toolNameOf('files.read'), names.skillOf('files_read')]).toEqual(['files_read', 'files.read']);
    expect(new ToolNames([row('a/b', 2), row('a.b', 1)]).skillOf('a_b')).toBe('a.b');
    const copied = new ToolNames([row('a.b'), row(toolName('a.b'))]);
    expect(copied.toolNameOf('a.b')).not.toBe(copied.toolNameOf(toolName('a.b')));
  });
});
