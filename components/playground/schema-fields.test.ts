import { expect, test } from 'vitest';
import { exampleInput, fieldFor, fieldsOf } from './schema-fields';

const root = {
  $defs: { 'a/b': { type: 'string', description: 'Theirs' }, loop: { $ref: '#/$defs/loop' } },
  type: 'object',
  properties: { note: { type: 'string', examples: ['hello'] }, id: { type: 'integer', example: 7 } },
  required: ['id'],
};

test.each([
  [{ type: 'string' }, 'text'],
  [{ type: ['integer', 'null'] }, 'number'],
  [{ anyOf: [{ type: 'number' }, { type: 'null' }] }, 'number'],
  [{ type: 'boolean' }, 'choice'],
  [{ const: 'only' }, 'choice'],
  [{ type: 'array', items: { type: 'string' } }, 'array'],
  [{ allOf: [{ $ref: '#/$defs/a~1b' }] }, 'text'],
  [{ $ref: '#' }, 'object'],
  [{ type: 'object' }, 'json'],
  [{ oneOf: [{ type: 'string' }, { type: 'number' }] }, 'json'],
  [{ $ref: '#/$defs/loop' }, 'json'],
  [{ $ref: '#/$defs/missing' }, 'json'],
  [true, 'json'],
])('%j is edited as %s', (schema, kind) => {
  expect(fieldFor('field', schema, root).kind).toBe(kind);
});

test('a description beside a reference wins', () => {
  expect(fieldFor('field', { $ref: '#/$defs/a~1b', description: 'Mine' }, root).description).toBe('Mine');
});

test('required fields come first', () => {
  expect(fieldsOf(root, root).map(({ name }) => name)).toEqual(['id', 'note']);
});

test('an example is used only if it is an input', () => {
  expect(exampleInput(root, { id: 1 })).toEqual({ id: 1 });
  expect(exampleInput(root, { input: { id: 2 }, output: {} })).toEqual({ id: 2 });
  expect(exampleInput(root, 'Ask for number 3')).toEqual({ id: 7, note: 'hello' });
  expect(exampleInput({ type: 'object' }, 'prose')).toBeUndefined();
});
