import { createContext, Script } from 'node:vm';

export const CHECK_LIMIT_MS = 250;

/** A check was given up. The message says why, as the end of a sentence. */
export class CheckStopped extends Error {}

const slot: { work?: () => unknown } = createContext({});
const script = new Script('work()');

/** Each try gets this many times the limit, by the clock. */
const CLOCK_FACTORS = [1, 4, 16];

/** Node 20 has only the time of the whole process, which is never less. */
function processorMs(): number {
  const { user, system } = Object(process).threadCpuUsage?.() ?? process.cpuUsage();
  return (user + system) / 1000;
}

/**
 * Stops synchronous work that blocks the thread too long, such as a loop in a user's expression. Only the clock can stop
 * it, so it starts again with more time if it had the processor for under half of its limit. It must be safe to repeat.
 */
export function withTimeLimit<Result>(work: () => Result, limitMs = CHECK_LIMIT_MS): Result {
  for (const factor of CLOCK_FACTORS) {
    const before = processorMs();
    slot.work = work;
    try {
      return script.runInContext(slot, { timeout: limitMs * factor });
    } catch (error) {
      if (Object(error).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      if (processorMs() - before >= limitMs / 2) break;
    } finally {
      slot.work = undefined;
    }
  }
  throw new CheckStopped(`it takes more than ${limitMs} ms`);
}
