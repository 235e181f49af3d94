import fc from 'fast-check';
import { expect, it } from 'vitest';
import { z } from 'zod';
import { Refusal } from '@/lib/util/errors';
import { type Localizable, localize } from '@/lib/util/message';
import { operations } from './contract';
import { parseInput } from './request';

function refusalOf(schema, given): Refusal | undefined {
  try {
    parseInput(schema, given);
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

it.each([
  ['createWebhook', { name: 'a', url: 'https://a.example', topics: [] }, 'topics: must have at least one item.'],
  ['release', { name: 'a', version: '1', percent: 5, plan: [5, 20, 500] }, 'plan.2: must be 100 or less.'],
  ['release', { name: 'a', version: '1', percent: 0.5 }, 'percent: must be a whole number.'],
  ['addUpstream', { name: 'a', headers: { 'a b': 'c' } }, 'headers.a b: is not a valid header name.'],
  ['createInvitation', { email: 'a@b' }, 'email: must be an email address, such as name@example.com'],
  ['createKey', { name: ' ', role: 'agent' }, 'name: must not be empty.'],
  ['updateSkill', { name: 'a', reason: 'x'.repeat(4001) }, 'reason: must have at most 4000 characters.'],
  ['updateSkill', { name: 'a', colour: 'red' }, 'colour cannot be set here.'],
  ['execute', { dry_run: 'yes' }, 'skill: is required; dry_run: must be true or false.'],
])('%s refuses case %# in plain words', (id, given, detail) => {
  const refusal = refusalOf(operations[id].input, given);
  expect(refusal?.code).toBe('invalid_request');
  expect(refusal?.message).toContain(detail);
});

const WRONG = [null, true, '', ' ', 'a b', '\0', 'x'.repeat(5000), -1, 0.5, 1e9, 1e30, [], {}, { 'a b': 1 }];

/** Values in the shape of a JSON Schema, with something wrong at any depth. */
function nearly(schema, depth = 0): fc.Arbitrary<unknown> {
  const wrong = fc.constantFrom<unknown>(...WRONG, Array(30).fill(1), ...(schema.enum ?? []), schema.const);
  if (depth > 3) return wrong;
  const shaped = (schema.anyOf ?? schema.oneOf ?? []).map((branch) => nearly(branch, depth));
  if (schema.items) shaped.push(fc.array(nearly(schema.items, depth + 1), { maxLength: 2 }));
  if (schema.properties) shaped.push(fieldsOf(schema, depth + 1));
  return fc.oneof(wrong, ...shaped, ...shaped);
}

const fieldsOf = ({ properties }, depth = 0) =>
  fc.record(Object.fromEntries(Object.entries(properties).map(([name, field]) => [name, nearly(field, depth)])), {
    requiredKeys: [],
  });

it("no operation answers in the validator's words, and each fault can be said in Chinese", () => {
  const messages = new Map<string, Localizable>();
  for (const { input } of Object.values(operations)) {
    const shape = z.toJSONSchema(input, { io: 'input', unrepresentable: 'any' });
    for (const given of fc.sample(fieldsOf({ properties: shape.properties }), { seed: 1, numRuns: 150 }))
      for (const { message } of refusalOf(input, given)?.errors ?? []) messages.set(String(message), message);
  }
  expect(messages.size).toBeGreaterThan(30);
  expect(
    [...messages.keys()].filter((text) => /^(Invalid|Too|Unrecognized)|expected|received|[<>]=/.test(text)),
  ).toEqual([]);
  expect([...messages.values()].filter((text) => !/\p{Script=Han}/u.test(localize(text, 'zh-CN')))).toEqual([]);
});
