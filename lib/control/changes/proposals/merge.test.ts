import fc from 'fast-check';
import { expect, it } from 'vitest';
import { definitionSchema } from '@/lib/domain/skill/definition';
import { contentOf, digestOf, sha256 } from '@/lib/domain/skill/digest';
import { merge } from './merge';
import { nextVersionNumber } from './numbering';

const word = fc.constantFrom('a', 'b', 'c');
const content = fc.record({ description: word, owner: fc.option(word), code: word }).map(({ code, ...fields }) =>
  contentOf(definitionSchema.parse({ name: 'n', kind: 'code', ...fields }), {
    'handler.ts': { hash: sha256(code), size: 1 },
  }),
);

it('a merge loses no change without naming it as a conflict', () => {
  fc.assert(
    fc.property(content, content, content, (ancestor, stable, incoming) => {
      const merged = merge(digestOf(ancestor), stable, incoming);
      for (const part of ['description', 'owner', 'code']) {
        const [was, ours, theirs, result] = [ancestor, stable, incoming, merged.content].map((one) =>
          part === 'code' ? one.files['handler.ts'].hash : one.definition[part],
        );
        expect(result).toBe(theirs === was ? ours : theirs);
        expect(merged.conflicts.includes(part)).toBe(ours !== was && result !== ours);
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});

it('a change of a schema keeps the sensitive marks that were made meanwhile, and conflicts only if one has no place', () => {
  const [text, secret] = [{ type: 'string' }, { type: 'string', sensitive: true }];
  const taking = (properties) =>
    contentOf(definitionSchema.parse({ name: 'n', kind: 'code', description: 'd', parameters: { properties } }), {});
  const merged = (...sides) => {
    const [was, ours, theirs] = sides.map(taking);
    const { content, conflicts } = merge(digestOf(was), ours, theirs);
    return [content.definition.parameters.properties, conflicts];
  };
  expect(merged({ a: text }, { a: secret }, { a: text, b: text })).toEqual([{ a: secret, b: text }, []]);
  expect(merged({ a: text, b: secret }, { a: secret, b: secret }, { a: {}, b: secret })).toEqual([
    { a: { sensitive: true }, b: secret },
    [],
  ]);
  expect(merged({ a: text }, { a: secret }, { renamed: text })).toEqual([{ renamed: text }, ['parameters']]);
  expect(merged({ a: text }, { a: secret, c: text }, { a: text, b: text })).toEqual([
    { a: secret, b: text },
    ['parameters'],
  ]);
});

const listing = (triggers) =>
  contentOf(definitionSchema.parse({ name: 'n', kind: 'instructions', description: 'd', triggers }), {});
const list = fc.shuffledSubarray(['a', 'b', 'c', 'd', 'e']);

it('a list keeps each item that either side added, and drops each that either side removed', () => {
  fc.assert(
    fc.property(list, list, list, (was, ours, theirs) => {
      const { triggers } = merge(digestOf(listing(was)), listing(ours), listing(theirs)).content.definition;
      const wanted = [...'abcde'].filter((item) =>
        (theirs.includes(item) === was.includes(item) ? ours : theirs).includes(item),
      );
      expect(triggers.toSorted()).toEqual(wanted);
    }),
    { seed: 1, numRuns: 300 },
  );
});

it.each([
  ['ab', 'abc', 'abd', 'abcd', []],
  ['abc', 'cab', 'abcd', 'cabd', []],
  ['abc', 'abcd', 'cab', 'cabd', []],
  ['abc', 'bac', 'cab', 'cab', ['triggers']],
])('the list %s, changed to %s and to %s, merges to %s', (was, ours, theirs, merged, conflicts) => {
  expect(merge(digestOf(listing([...was])), listing([...ours]), listing([...theirs]))).toMatchObject({
    content: { definition: { triggers: [...merged] } },
    conflicts,
  });
});

it('a list is a conflict where an older release stored only its hash', () => {
  const { items: _, ...stored } = digestOf(listing(['a']));
  expect(merge(stored, listing(['a', 'b']), listing(['a', 'c'])).conflicts).toEqual(['triggers']);
});

const [patch, minor, major] = [
  { breaking: false, parameters: [{ kind: 'described' }] },
  { breaking: false, parameters: [{ kind: 'added' }] },
  { breaking: true, parameters: [] },
];

it.each([
  ['2.0.0', ['1.0.0'], patch, '2.0.0'],
  ['1.0.0', ['1.0.0', '1.0.9'], patch, '1.0.10'],
  ['1.0.0', ['1.0.0', '1.0.9'], minor, '1.1.0'],
  ['1.0.0', ['2.0.0', '1.0.0'], major, '2.0.1'],
  ['1.10', ['1.10'], patch, '1.10.1'],
  ['beta', ['beta'], patch, '1.0.0'],
])('version %s beside %j, changed by %j, is numbered %s', (declared, taken, change, expected) => {
  expect(nextVersionNumber(declared, taken, taken.at(-1), change)).toBe(expected);
});
