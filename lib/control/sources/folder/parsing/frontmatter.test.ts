import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { isFieldKey } from '../fields/aliases';
import { LoadError, Reporter } from '../problems';
import { markdownOf } from '../rewrite';
import { page, scanFiles } from '../testing';
import { readMarkdown } from './frontmatter';

const read = (text) => readMarkdown(text, { file: 'SKILL.md', report: new Reporter(), matters: isFieldKey });
const load = async (text) => (await scanFiles({ 'one/SKILL.md': text })).skill('one').definition;

test('a property named << is read as a name when it is typed with a type, and when SkillOps has written it', async () => {
  const properties = { '<<': { type: 'string' } };
  const written = markdownOf({ description: 'Shifts.', parameters: { type: 'object', properties } }, '');
  for (const text of [written, page('parameters:\n  <<: string')])
    expect((await load(text)).parameters.properties).toEqual(properties);
  expect(read(page('a: &a { b: 1 }\nc: { <<: *a }')).frontmatter.value.c).toEqual({ b: 1 });
});

describe('a description is kept as typed, and the keys after it keep their types', () => {
  const verbatim = [
    'Use when: a lamp flickers. Not for: bulbs',
    'Ends with a colon:',
    '`lamp` repairs',
    '@mentions a fitter',
    '*Urgent* lamp repairs',
    '**Urgent**: lamp repairs',
    '[Beta] Lamp repairs',
    '[Beta]',
    '{lamp} repairs',
    '%50 off repairs',
    '!important lamp repairs',
    '& more lamp repairs',
    '- lamp repairs',
    '"Flicker" means a loose wire',
    '"On" or "off"',
    'Repairs for order #12 and C# fans',
    'Use when: order #12 is late',
    '修理台灯：不处理“退款”',
    '2024',
    'true',
  ].map((text) => [text, text]);
  test.each([
    ...verbatim,
    ['"Say "lamp" or "light" to start"', 'Say "lamp" or "light" to start'],
    ["'The shop's lamps'", "The shop's lamps"],
    ['"Files in C:\\Users\\lamps"', 'Files in C:\\Users\\lamps'],
    ['Lamp repairs   # a comment', 'Lamp repairs'],
    ['> Lamp repairs', 'Lamp repairs'],
    ['Lamp repairs.\n  Use when: it flickers.', 'Lamp repairs. Use when: it flickers.'],
    ['Lamp repairs, wrapped\nwith no indentation', 'Lamp repairs, wrapped with no indentation'],
    ['"Lamp repairs, wrapped\nin quotes"', 'Lamp repairs, wrapped in quotes'],
    ['\n  Use when: it flickers.', 'Use when: it flickers.'],
    ['\n  Lamp repairs.\n  Use when: it flickers.', 'Lamp repairs. Use when: it flickers.'],
    ['|\n  Lamps.\n  ---\n  Not: bulbs', 'Lamps.\n---\nNot: bulbs'],
    ['>\n\tLamp\n\trepairs', 'Lamp repairs'],
    ['>\nLamp\nrepairs', 'Lamp repairs'],
  ])('%j', async (typed, description) => {
    const definition = await load(`---\ndescription: ${typed}\nversion: 2.10\ntags: [a, b]\n---\nBody`);
    expect(definition).toMatchObject({ description, version: '2.10', tags: ['a', 'b'], instructions: 'Body' });
  });
});

test.each([
  ['triggers: my lamp broke', ['my lamp broke']],
  ['triggers: 台灯坏了，灯不亮、换灯泡, lamp', ['台灯坏了', '灯不亮', '换灯泡', 'lamp']],
  ['triggers: "my lamp", "my light"', ['my lamp', 'my light']],
  ['triggers:\n- well, it broke\n- 404\n- 1.50', ['well, it broke', '404', '1.50']],
  ['triggers:\n  - error: no light\n  - where is order #12', ['error: no light', 'where is order #12']],
  ['triggers:\n\t- one\n\t- two', ['one', 'two']],
  ['triggers:\n  -one\n  -two', ['one', 'two']],
  ['triggers:\n  * one\n  * two', ['one', 'two']],
  ['triggers:\n  - "lamp" is broken\n  - `fix` it\n  - a: b: c', ['"lamp" is broken', '`fix` it', 'a: b: c']],
  ['triggers: [@fitter, "a, b", *now*]', ['@fitter', 'a, b', '*now*']],
  ['triggers: [台灯，灯泡]', ['台灯', '灯泡']],
  ['triggers: |\n  one\n  two', ['one', 'two']],
  ['triggers:\n  keywords: [lamp]\n  intents: [repair]', ['lamp', 'repair']],
  ['triggers:\n  - phrase: lamp\n    weight: 2', ['lamp']],
  ['Triggers：台灯', ['台灯']],
  ['triggers:', []],
  ['metadata:\n  triggers: lamp, light', ['lamp', 'light']],
])('triggers from %j', async (typed, triggers) => {
  expect((await load(page(typed))).triggers).toEqual(triggers);
});

test.each([
  ['a byte-order mark and CRLF', '\uFEFF---\r\nname: one\r\ndescription: Lamps.\r\n---\r\nBody\r\n'],
  ['CR alone', '---\rname: one\rdescription: Lamps.\r---\rBody'],
  ['a comment first', '<!-- licence -->\n\n---\ndescription: Lamps.\n---\nBody'],
  ['longer fences', '-----\ndescription: Lamps.\n-----\t\nBody'],
  ['dots to close', '---\ndescription: Lamps.\n...\nBody'],
  ['indentation throughout', '  ---\n  name: one\n  description: Lamps.\n  ---\nBody'],
  ['no space after the colons', '---\nname:one\ndescription:Lamps.\n---\nBody'],
  ['no space after one colon', '---\nname: one\ndescription:Lamps.\n---\nBody'],
  ['no-break spaces', '---\nname:\u00a0one\ndescription:\u00a0Lamps.\n---\nBody'],
  ['capital letters', '---\nName: one\nDescription: Lamps.\n---\nBody'],
  ['a key repeated alike', '---\ndescription: Lamps.\ndescription: Lamps.\n---\nBody'],
  ['a slip under an unknown key', '---\nhooks: {a: [1, }\nx: 1\nx: 2\ndescription: Lamps.\n---\nBody'],
  ['a glob', '---\nglobs: *.ts\npaths:\n  - **/*.md\ndescription: Lamps.\n---\nBody'],
])('a file with %s loads like a clean one', async (_, text) => {
  expect(await load(text)).toEqual(await load('---\ndescription: Lamps.\n---\nBody'));
});

test.each([
  ['# Lamps', /SKILL.md:1: .*no frontmatter/],
  ['', /no frontmatter/],
  ['\n---\ndescription: Lamps.\n\n# Lamps', /SKILL.md:2: .*never closed/],
  ['---\ndescription: Lamps.\n\n# Lamps\n\nAsk first.\n\n---\nMore', /SKILL.md:6: .*frontmatter/],
  ['---\nlicense: MIT\ndescription: Lamps.\nrisk: low\n\nAsk first.\n\n---\nMore', /SKILL.md:6: .*frontmatter/],
  ['---\n---\nBody', /no description/],
  ['---\ndescription: "  "\n---', /no description/],
  ['---\n- a\n---', /holds no keys/],
  ['---\ndescription: One.\ndescription: Two.\n---', /SKILL.md:3: .*"description" is a duplicate/],
  ['---\ndescription: Lamps.\ntags: [a, b\n---', /SKILL.md:3: .*not valid YAML/],
  ['---\nname: one\n  description: Lamps.\n---', /SKILL.md:\d: .*not valid YAML/],
  ['---\n<<<<<<< HEAD\ndescription: A\n=======\ndescription: B\n>>>>>>> b\n---', /merge conflict/],
  [Buffer.from('\uFEFF---\ndescription: Lamps.\n---', 'utf16le'), /not UTF-8/],
  [page('triggers: [a lamp, a bulb] a shade'), /after its closing bracket/],
  [page('#'.repeat(2 ** 20)), /larger than 1 MiB/],
])('broken file %# is refused by its cause, and the others load', async (text, cause) => {
  const scan = await scanFiles({ 'one/SKILL.md': text, 'two/SKILL.md': page() });
  expect(scan.errors).toEqual([expect.stringMatching(cause)]);
  expect(scan.names).toEqual(['two']);
});

test('a definition holds nothing that Postgres refuses', async () => {
  const definition = await load('---\ndescription: "a\\0b \\ud83d 😀"\n---\nc\0d');
  expect(definition).toMatchObject({ description: 'a\uFFFDb \uFFFD 😀', instructions: 'c\uFFFDd' });
});

test('any well-formed text survives, even when another line has to be mended', () => {
  const property = fc.property(fc.string({ unit: 'grapheme' }), fc.array(fc.string()), (description, triggers) => {
    const { frontmatter } = read(`---\n${stringify({ description, triggers })}hint: a: b\n---\n`);
    expect(frontmatter.value).toEqual({ description, triggers, hint: 'a: b' });
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('any jumble gives keys or a fault with a line', () => {
  const piece = fc.constantFrom(
    '|',
    ...'name|description|tags|: |:|\n|  |\t|- |"|\'|[|]|{|}|#|*a|&a |>|x|，'.split('|'),
  );
  const property = fc.property(fc.array(piece, { maxLength: 25 }), (pieces) => {
    try {
      expect(read(`---\n${pieces.join('')}\n---\n`).frontmatter.value).toBeTypeOf('object');
    } catch (error) {
      expect(error).toBeInstanceOf(LoadError);
      expect(error.place.line).toBeGreaterThan(0);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test.each([
  ['argument-hint: [lamp] [room]', { 'argument-hint': '[lamp] [room]' }],
  ['argument-hint: [lamp]', { 'argument-hint': '[lamp]' }],
  ['metadata: { api: 1.10, tier: 2 }', { metadata: { api: '1.10', tier: 2 } }],
])('%s is kept as it was typed, and changes nothing else', async (line, extra_frontmatter) => {
  const clean = await load('---\ndescription: Lamps.\n---');
  expect(await load(`---\ndescription: Lamps.\n${line}\n---`)).toEqual({ ...clean, extra_frontmatter });
});
