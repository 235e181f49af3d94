import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { noteSmallCall, othersAreCalling } from './pacing';
import { REFUSED, TurnQueue } from './turn-queue';

it("puts a second caller's job ahead of a backlog, and refuses only the backlog's end", async () => {
  const queue = new TurnQueue();
  const order = [];
  const send = (caller) =>
    queue.run(caller, () => sleep(1).then(() => order.push(caller)), { allowance: 2, costOf: () => 1 });
  const results = await Promise.all(['heavy', 'heavy', 'heavy', 'heavy', 'heavy', 'light'].map(send));
  expect(order).toEqual(['heavy', 'light', 'heavy', 'heavy']);
  expect(results.map((result) => result === REFUSED)).toEqual([false, false, false, true, true, false]);
});

it("remembers another caller behind any number of one caller's own calls", () => {
  for (const caller of ['light', 'heavy', 'heavy', 'heavy']) noteSmallCall(caller);
  expect(['heavy', 'light'].map(othersAreCalling)).toEqual([true, true]);
});
