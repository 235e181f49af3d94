import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testContext } from '../shared/testing';
import run from './handler';

const order_id = 'ORD202601010002';
const query_order = { status: 'shipped' };

test('joins the status and the tracking', async () => {
  const track_shipment = { carrier: 'Example Post', expected_at: '2026-01-05T10:00:00Z' };
  const { reply } = await run({ order_id, language: 'en' }, testContext({ query_order, track_shipment }));
  assert.equal(reply, `Your order ${order_id} is on its way. Example Post expects to deliver it on 2026-01-05.`);
});

test('still replies when tracking fails', async () => {
  const ctx = testContext({ query_order, track_shipment: new Error('track_shipment is switched off.') });
  assert.equal((await run({ order_id, language: 'zh' }, ctx)).reply, `您的订单 ${order_id} 已发货。`);
});
