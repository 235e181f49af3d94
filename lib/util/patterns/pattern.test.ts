import fc from 'fast-check';
import { expect, it } from 'vitest';
import { wholeWordRegExp } from '../regex';
import { isLinearPattern, UserPattern } from './pattern';
import { wholeWordMatches } from './whole-words';

const RUNS = 500;
const atoms =
  String.raw`a b A 1 _ - é 中 😀 . \. \s \S \d \D \w \W \n \r \t \v \f \0 \cJ \x41 \u00e9 \u2028 \u{1F600} \ud83d\ude00
  \ud83d \ude00 \/ \$ \p{L} \P{L} \p{Lu} \p{Script=Han} [ab] [^a] [a-z] [^\s] [\S\n] [^\W\d] [\b] [] [^] [\-a] [😀-😎] [^😀]
  [\ud800-\udbff] [\udc00-\udfff] [^\p{L}1] [[:alpha:]] [\w-a] \z \A \Q \8 \12 \c { } ] a{,2}`.split(/\s+/);
const letters = [...'aaabbA1_- .\n\r\t\v\f\0\b/$zéſK中😀😎\u00a0\u0085\u180e\u2028\ufeff\u3000٣{]', '\ud83d', '\ude00'];
const texts = fc.sample(
  fc.array(fc.constantFrom(...letters), { maxLength: 5 }).map((some) => some.join('')),
  { seed: 21, numRuns: 80 },
);
texts.push(...new Set(letters), 'a😀a');
const counts = fc.constantFrom('', '', '', '*', '+', '?', '*?', '+?', '{2}', '{0}', '{1,}', '{0,2}', '{1,3}?');
const { pattern: patterns } = fc.letrec((tie) => ({
  term: fc.oneof(
    { maxDepth: 3 },
    { weight: 5, arbitrary: fc.tuple(fc.constantFrom(...atoms), counts).map((parts) => parts.join('')) },
    { weight: 2, arbitrary: fc.constantFrom('^', '$', '\\b', '\\B') },
    fc.tuple(fc.constantFrom('(', '(?:', '(?<n>'), tie('pattern'), fc.constant(')'), counts).map((all) => all.join('')),
  ),
  pattern: fc
    .array(
      fc.array(tie('term'), { minLength: 1, maxLength: 3 }).map((terms) => terms.join('')),
      { minLength: 1, maxLength: 2 },
    )
    .map((branches) => branches.join('|')),
}));

function native(source, flags) {
  try {
    return new RegExp(source, flags);
  } catch {
    return fc.pre(false);
  }
}

it.each(['u', ''])('accepts exactly what JavaScript accepts, with the flags %j', (flags) => {
  const seen = { linear: 0, matched: 0, refused: 0 };
  fc.assert(
    fc.property(patterns, fc.boolean(), (body, isAnchored) => {
      const source = isAnchored ? `^(?:${body})$` : body;
      const [expected, pattern] = [native(source, flags), new UserPattern(source, flags)];
      const answers = texts.map((text) => pattern.run(text));
      expect(answers).toEqual(texts.map((text) => expected.test(text)));
      if (pattern.isLinear) seen.linear++;
      for (const answer of answers) seen[answer ? 'matched' : 'refused']++;
    }),
    { seed: 21, numRuns: RUNS },
  );
  expect(seen.linear).toBeGreaterThan(RUNS * 0.7);
  expect(Math.min(seen.matched, seen.refused)).toBeGreaterThan(RUNS * 3);
});

it.each([
  ['^(a{2,1500})$', (n) => 'a'.repeat(n), [1, 2, 1000, 1001, 1500, 1501]],
  ['^(a{1200,})$', (n) => 'a'.repeat(n), [1199, 1200, 3000]],
  ['^(\\w{1,64} ){20,50}$', (n) => 'ab '.repeat(n), [19, 20, 50, 51]],
])('%s is linear, though RE2 refuses such counts', (source, textOf, sizes) => {
  const pattern = new UserPattern(source, 'u');
  expect(sizes.map((n) => pattern.run(textOf(n)))).toEqual(sizes.map((n) => new RegExp(source, 'u').test(textOf(n))));
  expect(pattern.isLinear).toBe(true);
});

it.each(['^(?=a)a', '(?<!a)b', '(a)\\1', '(?<x>a)\\k<x>', '(a{1000}){1000}'])('%s is not linear', (source) => {
  expect(isLinearPattern(source, 'u')).toBe(false);
});

it('finds the same whole words as JavaScript', () => {
  const part = fc.constantFrom('a', '\\d+', '[a-z]{2}', '-', '(?:a|a1)', '\\w+?', '.', '\\S+', '😀', '1 ?');
  const text = fc.array(fc.constantFrom(...'aa11b -😀中'), { maxLength: 14 }).map((some) => some.join(''));
  fc.assert(
    fc.property(fc.array(part, { minLength: 1, maxLength: 3 }), fc.array(text, { minLength: 10 }), (parts, some) => {
      const source = parts.join('');
      for (const one of some) expect(wholeWordMatches(source, one)).toEqual(one.match(wholeWordRegExp(source)) ?? []);
    }),
    { seed: 21, numRuns: RUNS / 5 },
  );
});

it.each([
  ['(?!000)\\d{3}-\\d\\d', 'ids 123-45 and 000-11', ['123-45', '000-11']],
  ['(\\d)x\\1', '1x1 or 1x2', ['1x1', '1x2']],
  ['(a+)+1', `${'a'.repeat(2000)}! aa1`, ['aa1']],
])('a search for %s misses nothing, and ends', (source, text, found) => {
  expect(wholeWordMatches(source, text)).toEqual(found);
});
