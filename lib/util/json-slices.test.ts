import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseInSlices, stringifyInSlices } from './json-slices';
import { parseJson } from './parse-json';

function finish(work) {
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
  }
}
function outcomeOf(parse) {
  try {
    return JSON.stringify(parse());
  } catch {
    return 'refused';
  }
}
const text = fc.oneof(
  fc.constantFrom('__proto__', '', '1', 'a'),
  fc.string({ unit: fc.constantFrom(...'"\\[]{},: é') }),
);
const { value: anyValue } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(text, fc.integer(), fc.constantFrom(null, true, undefined)),
    fc.array(tie('value'), { maxLength: 5 }),
    fc.array(fc.tuple(text, tie('value')), { maxLength: 5 }).map(Object.fromEntries),
  ),
}));
const sliceChars = fc.integer({ min: 1, max: 40 });

it('writes and reads what the built-in functions do, wherever the cuts fall', () => {
  fc.assert(
    fc.property(anyValue, sliceChars, fc.nat(2), (value, chars, indent) => {
      const json = JSON.stringify([value]);
      expect(finish(stringifyInSlices([value], chars))).toBe(json);
      expect(JSON.stringify(finish(parseInSlices(JSON.stringify([value], null, indent), JSON.parse, chars)))).toBe(
        json,
      );
    }),
    { seed: 1, numRuns: 600 },
  );
});

it('refuses a damaged text exactly when the built-in parser does', () => {
  const damage = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom('', '[1]', '"a":', ...'"\\[]{},: 1'));
  fc.assert(
    fc.property(anyValue, sliceChars, damage, (value, chars, [place, removed, added]) => {
      const json = JSON.stringify({ a: [value], b: value });
      const at = place % (json.length + 1);
      const damaged = json.slice(0, at) + added + json.slice(at + removed);
      expect(outcomeOf(() => finish(parseInSlices(damaged, JSON.parse, chars)))).toBe(
        outcomeOf(() => JSON.parse(damaged)),
      );
    }),
    { seed: 1, numRuns: 2000 },
  );
});

it("keeps a parser's limit of depth and its long integers", () => {
  const nested = (depth) => `${'['.repeat(depth)}12345678901234567890${']'.repeat(depth)}`;
  expect(finish(parseInSlices(nested(64), parseJson, 4)).flat(64)).toEqual([12345678901234567890n]);
  expect(() => finish(parseInSlices(nested(65), parseJson, 4))).toThrow('nested deeper');
});
