import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testContext } from '../shared/testing';
import run, { validate } from './handler';

const input = { order_id: 'ORD202601010001', reason: 'changed_mind' };

test('opens a return for the whole order', async () => {
  assert.deepEqual(await run(input, testContext()), {
    return_id: 'RET20260101000101',
    order_id: input.order_id,
    status: 'open',
    refund_cents: 5800,
  });
});

test('opens one return when calls race', async () => {
  const ctx = testContext();
  const outcomes = await Promise.allSettled([run(input, ctx), run(input, ctx), run(input, ctx)]);
  const codes = outcomes.map((outcome) => outcome.reason?.code ?? 'opened');
  assert.deepEqual(codes.sort(), ['RETURN_ALREADY_OPEN', 'RETURN_ALREADY_OPEN', 'opened']);
});

test('gives the same return to every call with the same key', async () => {
  const ctx = { ...testContext(), idempotencyKey: 'key-1' };
  const [first, second] = await Promise.all([run(input, ctx), run(input, ctx)]);
  assert.deepEqual(second, first);
  assert.deepEqual(await run(input, ctx), first);
});

test('refuses with the reason that the policy gives', async () => {
  const ctx = testContext({ check_return_policy: { allowed: false, reason: 'Not delivered.' } });
  assert.equal(await validate(input, ctx), 'Not delivered.');
});
