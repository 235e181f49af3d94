// Long work gives way to small calls. This file knows when those came, and runs work in slices.
import { availableParallelism } from 'node:os';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { workerData } from 'node:worker_threads';
import type { Sliced } from '@/lib/util/json-slices';

/** Short, because a call takes three turns of the event loop, and each turn may wait for one slice of every long task. */
const SLICE_MS = 0.5;
/** While calls are at most `BUSY_MS` apart, background work sleeps for `REST_MS` after each slice. */
const BUSY_MS = 20;
const REST_MS = 2;
/** A caller counts as present for this long after a small call. */
const RECENT_MS = 1000;
/** With more cores, work in another thread or process takes none from the calls. */
export const HAS_FEW_CORES = availableParallelism() < 4;

/** When the last small call came. A thread that gets this as `workerData` shares it. */
export const lastCallAt: Float64Array = workerData?.lastCallAt ?? new Float64Array(new SharedArrayBuffer(8));
let lastCaller = '';
/** When the last small call of anyone but `lastCaller` came. */
let otherCallerAt = 0;

/** Unlike `performance.now()`, this is the same in every thread. */
const { timeOrigin } = performance;
const clock = (): number => timeOrigin + performance.now();

/** A small call is one with no large input or result, or a short routing query. */
export function noteSmallCall(caller: string): void {
  if (caller !== lastCaller) otherCallerAt = Number(lastCallAt[0]);
  lastCaller = caller;
  lastCallAt[0] = clock();
}

/** For a process that serves no calls itself, and hears that its gateway does. */
export function expectCalls(forMs: number): void {
  lastCallAt[0] = clock() + forMs;
}

export const callsAreComing = (): boolean => clock() - Number(lastCallAt[0]) < BUSY_MS;
export const anyoneIsCalling = (): boolean => clock() - Number(lastCallAt[0]) < RECENT_MS;
export const othersAreCalling = (caller: string): boolean =>
  caller === lastCaller ? clock() - otherCallerAt < RECENT_MS : anyoneIsCalling();

/** Runs work to its end, and awaits `pause` between its slices. */
export async function runInSlices<Result>(work: Sliced<Result>, pause: () => Promise<unknown>): Promise<Result> {
  for (;;) {
    const endsAt = performance.now() + SLICE_MS;
    let step = work.next();
    while (!step.done && performance.now() < endsAt) step = work.next();
    if (step.done) return step.value;
    await pause();
  }
}

/** `items.map(step)` for background work, so that requests are served between its steps. */
export function mapInSlices<Item, Result>(
  items: Item[],
  step: (item: Item, index: number) => Result,
): Promise<Result[]> {
  function* map(): Sliced<Result[]> {
    const results: Result[] = [];
    for (const item of items) {
      results.push(step(item, results.length));
      // A live query is a list of one, and must not rest before it is answered.
      if (items.length > 1) yield;
    }
    return results;
  }
  return runInSlices(map(), () => (callsAreComing() ? sleep(REST_MS) : setImmediate()));
}
