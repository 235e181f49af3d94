import assert from 'node:assert/strict';
import { test } from 'node:test';
import run from './handler';

test('reads a number however it is typed', () => {
  for (const text of [
    'ORD202601010001',
    'about ord 2026-0101-0001.',
    '订单ＯＲＤ２０２６０１０１０００１呢',
    '#202601010001',
  ])
    assert.equal(run({ text }).order_id, 'ORD202601010001');
});

test('prefers the number mentioned last, and lists each once', () => {
  assert.deepEqual(run({ text: 'ORD202601010001, no, ORD202601010001 was fine: ORD202601010002' }), {
    order_id: 'ORD202601010002',
    order_ids: ['ORD202601010001', 'ORD202601010002'],
  });
});

test('does not take a phone number or a longer number for an order', () => {
  assert.equal(run({ text: 'call +442079460018 about ORD2026010100019' }).order_id, null);
});
