import fc from 'fast-check';
import { expect, it } from 'vitest';
import { withoutInlineFlags } from './inline-flags';

it.each([
  ['(?i)^ord-[a-f0-9]+$', '^[oO][rR][dD]-[a-f0-9A-F]+$'],
  ['a(?i:b(c))d', 'a(?:[bB]([cC]))d'],
  ['((?i)a)b(?i)c(?-i)d', '([aA])b[cC]d'],
  ['(?i)(?<id>é)\\d{2}', '(?<id>[éÉ])\\d{2}'],
])('writes %s as %s', (pattern, plain) => {
  expect(withoutInlineFlags(pattern)).toBe(plain);
});

it('matches what the pattern matches with real flags', () => {
  const atoms = fc.constantFrom(
    ...String.raw`a B é . ^ $ \d \w \x41 \p{Lu} [a-c] [^a-c] [B-] [a\-] [^\W] (a|b)+ a? -`.split(' '),
  );
  const texts = fc.array(fc.string({ unit: fc.constantFrom(...'aAbBcéÉ1-\n'), maxLength: 4 }), { minLength: 20 });
  fc.assert(
    fc.property(
      fc.string({ unit: atoms, maxLength: 3 }),
      fc.constantFrom('i', 'is', 'im', 's'),
      texts,
      (pattern, flags, some) => {
        const [plain, real] = [
          new RegExp(withoutInlineFlags(`(?${flags})${pattern}`), 'u'),
          new RegExp(pattern, `u${flags}`),
        ];
        expect(some.filter((text) => plain.test(text))).toEqual(some.filter((text) => real.test(text)));
      },
    ),
    { seed: 9 },
  );
});
