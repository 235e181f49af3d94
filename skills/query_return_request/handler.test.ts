import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Shop } from '../shared/shop';
import { testContext } from '../shared/testing';
import run from './handler';

test('follows a return from open to cancelled', async () => {
  const ctx = testContext();
  const input = { order_id: 'ORD202601010006' };
  const { return_id, status, refund_cents } = await run(input, ctx);
  assert.deepEqual([status, refund_cents], ['open', 2600]);

  await new Shop(ctx.dataDir).insert('cancellations', return_id, { cancelled_at: new Date().toISOString() });
  assert.equal((await run(input, ctx)).status, 'cancelled');
});

test('points to create_return_order when there is none', async () => {
  await assert.rejects(run({ order_id: 'ORD202601010001' }, testContext()), {
    code: 'NO_RETURN',
    hint: /create_return/,
  });
});
