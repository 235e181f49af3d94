import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 5;

/** Long work on the server's thread goes through this, so that calls are served between its steps. */
export async function paced<Item, Result>(
  items: Item[],
  step: (item: Item, index: number) => Result,
): Promise<Result[]> {
  const results: Result[] = [];
  let began = performance.now();
  for (const item of items) {
    results.push(step(item, results.length));
    if (performance.now() - began < SLICE_MS) continue;
    await setImmediate();
    began = performance.now();
  }
  return results;
}
