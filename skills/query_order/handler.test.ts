import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testContext } from '../shared/testing';
import run from './handler';

test('gives an order with its total', async () => {
  const order = await run({ order_id: 'ORD202601010001' }, testContext());
  assert.equal(order.status, 'delivered');
  assert.equal(order.total_cents, 5800);
  assert.equal(Math.round((Date.now() - Date.parse(order.delivered_at)) / 86_400_000), 2);
});

test('says what to do about an unknown order', async () => {
  await assert.rejects(run({ order_id: 'ORD000000000000' }, testContext()), { code: 'ORDER_NOT_FOUND', hint: /check/ });
});
