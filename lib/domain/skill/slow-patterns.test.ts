import { expect, it } from 'vitest';
import { definitionSchema } from './definition';
import { lint } from './lint';

it('lint names each pattern that cannot be linear, and no other', () => {
  const definition = definitionSchema.parse({
    name: 'a_skill',
    kind: 'code',
    description: '',
    parameters: { properties: { name: { pattern: '^([a-z]+ ?)*$' }, pattern: { items: { pattern: '^(?!x)' } } } },
    returns: { patternProperties: { '(.)\\1': {} } },
    preconditions: ['$' + '{name.matches("(?<=a)b") && name.matches("(a+)+")}'],
  });
  const found = lint(definition, () => true).filter(({ rule }) => rule === 'slow_pattern');
  expect(found.map(({ field, detail }) => [field, detail])).toEqual([
    ['parameters', '^(?!x)'],
    ['returns', '(.)\\1'],
    ['preconditions', '(?<=a)b'],
  ]);
});
