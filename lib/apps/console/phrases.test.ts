import { readdirSync, readFileSync } from 'node:fs';
import { parseAst } from 'rolldown/parseAst';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { operations } from '@/lib/api/contract';
import { errorCodeSchema } from '@/lib/domain/call/schema';
import { definitionSchema } from '@/lib/domain/skill/definition';
import { checkInput } from '@/lib/gateway/validation/checks';
import { invalidParams } from '@/lib/gateway/validation/failures';
import { packagePath } from '@/lib/platform/paths';
import { nameOf } from '@/lib/util/names';
import { translatorFor } from '@/lib/util/translator';
import phrases from '@/messages/zh-CN/phrases.json' with { type: 'json' };
import { withActorNames } from './actor-names';
import { translatePhrases } from './phrases';

const inChinese = (text: string, options?) => translatePhrases(text, 'zh-CN', options);
const TWO_WORDS = /\b[A-Za-z][a-z]+ [a-z]+\b/;
const SOURCES = ['lib', 'clients/typescript/src'].flatMap((folder) =>
  readdirSync(packagePath(folder), { recursive: true, encoding: 'utf8' }).map((file) => `${folder}/${file}`),
);

/** Every node of the source files in these places that mention `word`. */
function nodesIn(places: RegExp, word = '') {
  const nodes = [];
  function collect(node) {
    // The server's log and the command line are English.
    if (!node || typeof node !== 'object' || node.callee?.object?.name === 'log') return;
    if (node.callee?.name === 'CommandError') return;
    nodes.push(node);
    Object.values(node).forEach(collect);
  }
  for (const file of SOURCES) {
    if (!places.test(file) || !file.endsWith('.ts') || /\.test\.|\.d\.ts|fixtures/.test(file)) continue;
    const source = readFileSync(packagePath(file), 'utf8');
    if (source.includes(word)) collect(parseAst(source, { lang: 'ts' }));
  }
  return nodes;
}

test('every sentence that a call can answer with has a phrase in messages/zh-CN/phrases.json', () => {
  const places =
    /^lib\/(gateway\/(?!.*check-sandbox)|domain\/(call\/|skill\/resolve)|control\/approvals|api\/mcp\/running-request\.)|json\/encode/;
  const written = nodesIn(places).flatMap((node) => {
    if (node.type === 'TemplateLiteral') return node.quasis.map(({ value }) => value.cooked).join('7');
    return node.type === 'Literal' && typeof node.value === 'string' ? node.value : [];
  });
  // The sentence around a choice of words is listed once for each choice.
  const choices = Object.keys({ ...phrases.sentences, ...phrases.schema });
  const isChoice = (text: string) => {
    const shape = new RegExp(`^${text.replace(/[^\w ]/g, '.').replaceAll('7', '.*')}$`);
    return text.includes('7') && choices.some((phrase) => shape.test(phrase));
  };
  const sentences = written.filter((text) => /^ ?[A-Z7].* .*([.?]|[.:] 7|\.7)$/.test(text));
  expect(sentences.length).toBeGreaterThan(200);
  const hasEnglish = (text: string) => TWO_WORDS.test(inChinese(text).replace(/`.*?`/g, ''));
  expect(sentences.filter((text) => hasEnglish(text) && !isChoice(text))).toEqual([]);
});

test('no phrase is hidden by an earlier one, or loses a value', () => {
  const filled = (text: string, part: string) =>
    text.replace(/\{(\w+)\}/g, (_, key) => (key === 'part' ? part : `<${key}>`));
  for (const [phrase, translation] of Object.entries({ ...phrases.sentences, ...phrases.schema })) {
    expect(inChinese(filled(phrase, 'array'))).toBe(filled(translation, '数组'));
    expect(translation.match(/\{\w+\}/g)?.sort()).toEqual(phrase.match(/\{\w+\}/g)?.sort());
  }
});

test.each([
  [{ type: ['integer', 'null'], minimum: 1, maximum: 5 }, 1.5],
  [{ type: 'number', exclusiveMinimum: 3, maximum: 0, multipleOf: 2 }, 1],
  [{ type: 'string', minLength: 5, pattern: '^A.B$', format: 'email' }, 'x'],
  [{ enum: Array.from({ length: 40 }, (_, index) => index) }, 99],
  [{ const: 1 }, 2],
  [{ type: 'array', uniqueItems: true, maxItems: 1, contains: { const: 2 } }, [1, 1]],
  [{ type: 'object', required: ['b'], dependentRequired: { c: ['d'] }, additionalProperties: false }, { c: 1 }],
  [{ oneOf: [{}, {}], not: {} }, 1],
  [{ type: 'integer' }, 10n ** 30n],
])('the faults and the hint for %j have no English', (a, value) => {
  const definition = definitionSchema.parse({
    name: 'x',
    description: '',
    kind: 'code',
    parameters: { type: 'object', properties: { a } },
  });
  const { error } = invalidParams('x', checkInput(definition, { a: value }).faults, []);
  for (const text of [error.message, error.hint]) expect(inChinese(text)).not.toMatch(TWO_WORDS);
});

test.each([
  [
    'Step pay (charge) failed: the card was declined Its changes were undone.',
    '步骤 pay（charge）失败：the card was declined 它的变更已撤销。',
  ],
  [
    'size: How big. In cm; integer, at least 1. Then call again.',
    'size: How big. In cm; 整数，最小为 1。然后再次调用。',
  ],
  ['answer must be one of yes or no, string.', 'answer 必须是 yes or no, string 之一。'],
  ['number is missing. Did you mean a or b?', '缺少 number。是否想调用 a 或 b？'],
  ['There is no skill named $& {name}.', '没有名为 $& {name} 的技能。'],
  ['无法列出工具：It did not connect in 5 s.', '无法列出工具：没有在 5 秒内连接成功。'],
])("a user's words stay in %j", (text, translated) => {
  expect(inChinese(text)).toBe(translated);
  expect(translatePhrases(text, 'en')).toBe(text);
});

test.each(['The printer is switched off.', 'order_id is missing.', 'amount must be <= 500.', 'No such order.'])(
  "a handler's %j stays",
  (text) => expect(inChinese(text, { hasSchemaFaults: false })).toBe(text),
);

test('a long text that nearly fits a phrase in many ways stays as it is', () => {
  const text = `${'The candidate failed '.repeat(30)}${' of '.repeat(220)}${' calls, stable '.repeat(60)}${' of '.repeat(380)}.x`;
  expect(inChinese(text)).toBe(text);
});

test.each(['errors', 'misses', 'slow', 'failed'])('the reason that the guard stores for %s is translated', (signal) => {
  const counts = { signal, count: 3, total: 1200, stable_count: 1, stable_total: 5000 };
  expect(inChinese(translatorFor('en')('rollout.cause', counts))).toBe(translatorFor('zh-CN')('rollout.cause', counts));
});

test('every error code, and every field of a definition, a request or an audit event, has a Chinese name', () => {
  expect(errorCodeSchema.options.filter((code) => nameOf('codes', code, 'zh-CN') === code)).toEqual([]);
  const keysOf = (node) => node?.properties?.flatMap((property) => property.key?.name ?? []) ?? [];
  const audited = nodesIn(/^lib\/(control|observe|gateway)\//, 'record(').flatMap((node) =>
    /^(before|after|audit)$/.test(node.key?.name ?? node.id?.name) ? keysOf(node.value ?? node.init) : [],
  );
  expect(audited).toContain('shared_with');
  // Only Claude Code sends the fields of a hook.
  const requested = Object.values(operations)
    .filter(({ method }) => method !== 'GET')
    .map(({ input }) => Object.keys(z.toJSONSchema(input, { io: 'input', unrepresentable: 'any' }).properties ?? {}))
    .filter((fields) => !fields.includes('hook_event_name'));
  const fields = [...audited, ...requested.flat(), ...Object.keys(definitionSchema.shape)];
  expect(fields.filter((field) => nameOf('fields', field, 'zh-CN') === field)).toEqual([]);
});

test("our own actors are named in Chinese, but not in a user's data", () => {
  const answer = (guard: string, ada: string) => ({
    items: [{ ended_by: guard, actor: { name: ada }, skill: 'Guard', output: { caller: 'Guard' } }],
  });
  const english = answer('Guard', 'Ada (admin token)');
  expect(withActorNames(english, 'zh-CN')).toEqual(answer('守护', 'Ada（管理令牌）'));
  expect(withActorNames(english, 'en')).toBe(english);
});
