import { createContext, Script } from 'node:vm';

export const CHECK_LIMIT_MS = 250;

/** A check was given up. The message says why, as the end of a sentence. */
export class CheckStopped extends Error {}

const slot: { work?: () => unknown } = createContext({});
const script = new Script('work()');

/** Stops synchronous work that blocks the thread too long, such as a loop in a user's expression. */
export function withTimeLimit<Result>(work: () => Result, limitMs = CHECK_LIMIT_MS): Result {
  slot.work = work;
  try {
    return script.runInContext(slot, { timeout: limitMs });
  } catch (error) {
    const isTimeout = Object(error).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
    throw isTimeout ? new CheckStopped(`it takes more than ${limitMs} ms`) : error;
  } finally {
    slot.work = undefined;
  }
}
