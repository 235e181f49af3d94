import { availableParallelism } from 'node:os';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { workerData } from 'node:worker_threads';

/** Short, because a call takes three turns of the event loop, and each turn may wait for one slice of every long task. */
const SLICE_MS = 0.5;
const REST_MS = 2;
const BUSY_MS = 20;

/** With more cores, work in another thread or process takes none from the calls. */
export const HAS_FEW_CORES = availableParallelism() < 4;

/** Until when calls count as coming. A thread gets it as `workerData`, and so shares it. */
export const busyUntil: Float64Array = workerData?.busyUntil ?? new Float64Array(new SharedArrayBuffer(8));

const clock = (): number => performance.timeOrigin + performance.now();

export const callsAreComing = (): boolean => clock() < Number(busyUntil[0]);

/** While calls keep coming, long work also sleeps between slices, to leave the CPU to the calls. */
export function noteCall(forMs = BUSY_MS): void {
  busyUntil[0] = clock() + forMs;
}

/** Long work goes through this, so that requests are served between its steps. */
export async function mapInSlices<Item, Result>(
  items: Item[],
  step: (item: Item, index: number) => Result,
): Promise<Result[]> {
  const results: Result[] = [];
  let began = performance.now();
  for (const item of items) {
    results.push(step(item, results.length));
    if (performance.now() - began < SLICE_MS || items.length === 1) continue;
    await (callsAreComing() ? sleep(REST_MS) : setImmediate());
    began = performance.now();
  }
  return results;
}
