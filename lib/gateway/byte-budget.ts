// The bytes of large inputs and results that this process holds at once. Small ones are not counted.
import { FairShare } from '@/lib/util/fair-share';

const BUDGET_BYTES = 32 * 2 ** 20;
const MAX_WAITING_INPUTS = 256;
/** The longest wait for anything that callers share: bytes, a runner or a place under `max_concurrency`. */
export const LONGEST_WAIT_MS = 30_000;

/** Inputs and results are counted apart, or calls that hold all the room with their inputs could never end. */
export const inputBytes = new FairShare(BUDGET_BYTES, MAX_WAITING_INPUTS);
const resultBytes = new FairShare(BUDGET_BYTES);

/** By a call's id: how to give back its result's room. */
const heldResults = new Map<string, () => void>();

/**
 * Takes room for a large result before it is read, and gives a promise only if it must wait. The skill has run, so a
 * result is never refused: after the longest wait it is read anyway. The wait also ends with its call.
 */
export function holdResult(callId: string, caller: string, bytes: number): Promise<unknown> | undefined {
  if (heldResults.has(callId)) return undefined;
  const release = (): void => resultBytes.release(caller, bytes);
  if (resultBytes.tryTake(caller, bytes)) return void heldResults.set(callId, release);
  return new Promise<void>((endWait) => {
    const waiting = resultBytes.take(caller, bytes, LONGEST_WAIT_MS).finally(endWait);
    heldResults.set(callId, async () => {
      endWait();
      if (await waiting) release();
    });
  });
}

export function releaseResult(callId: string): void {
  heldResults.get(callId)?.();
  heldResults.delete(callId);
}
