import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Shop } from '../shared/shop';
import { testContext } from '../shared/testing';
import run from './handler';

test('cancels a return once, however often it is asked', async () => {
  const ctx = testContext();
  const input = { return_id: 'RET20260101000601' };
  const first = await run(input, ctx);
  assert.equal(await new Shop(ctx.dataDir).returnStatus(input.return_id), 'cancelled');
  assert.deepEqual(await run(input, ctx), first);
});

test('refuses a return that was never opened', async () => {
  await assert.rejects(run({ return_id: 'RET20260101000101' }, testContext()), { code: 'RETURN_NOT_FOUND' });
});
