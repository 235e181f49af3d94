// Work on large values takes turns on the thread, one at a time and by caller, and leaves it to small calls in between.
import { setImmediate as nextLoop, setTimeout as sleep } from 'node:timers/promises';
import { FairShare } from './fair-share';
import { parseInSlices, type Sliced, stringifyInSlices } from './json-slices';
import { knownJson, rememberJson } from './large-json';

/** Sliced work lets other events in after this long. */
const SLICE_MS = 0.5;
/** A step that cannot be sliced, and took longer than this, is followed by a rest of `REST_FACTOR` times its length. */
const STALL_MS = 3;
const REST_FACTOR = 10;
const LONGEST_REST_MS = 750;
/** There are no rests unless a small call came this recently. */
const RECENT_MS = 1000;

const thread = new FairShare(1);
let smallCallAt = Number.NEGATIVE_INFINITY;
let lastCaller = '';
let callerBeforeAt = Number.NEGATIVE_INFINITY;

export function noteSmallCall(caller: string): void {
  if (caller !== lastCaller) callerBeforeAt = smallCallAt;
  lastCaller = caller;
  smallCallAt = performance.now();
}

/** Whether anyone but this caller has made a small call lately. */
export const othersAreCalling = (caller: string): boolean =>
  performance.now() - (caller === lastCaller ? callerBeforeAt : smallCallAt) < RECENT_MS;

/** Gives the function that ends a step and waits. A step costs no more than its CPU time, however busy the machine is. */
function beginStep(): () => Promise<void> {
  const [began, before] = [performance.now(), process.cpuUsage()];
  return () => {
    const { user, system } = process.cpuUsage(before);
    const tookMs = Math.min(performance.now() - began, (user + system) / 1000);
    const mustRest = tookMs > STALL_MS && began - smallCallAt < RECENT_MS;
    return mustRest ? sleep(Math.min(tookMs * REST_FACTOR, LONGEST_REST_MS)) : nextLoop();
  };
}

/** Await it before a long step. The turn lasts until the code that follows waits for an event. */
export async function takeTurn(caller: string): Promise<void> {
  await thread.take(caller);
  const endStep = beginStep();
  // A tick runs when the step and all the promises that it settled are done.
  process.nextTick(() => void endStep().then(() => thread.release(caller)));
}

async function inTurn<Result>(caller: string, work: Sliced<Result>): Promise<Result> {
  await thread.take(caller);
  try {
    for (;;) {
      const [endStep, endsAt] = [beginStep(), performance.now() + SLICE_MS];
      let step = work.next();
      while (!step.done && performance.now() < endsAt) step = work.next();
      await endStep();
      if (step.done) return step.value;
    }
  } finally {
    thread.release(caller);
  }
}

export const parseInTurn = (caller: string, text: string, parse: (text: string) => unknown): Promise<unknown> =>
  inTurn(caller, parseInSlices(text, parse));

/** Writes a large value's JSON, which `jsonOf` then gives at no cost. */
export async function prepareJson(caller: string, value: unknown): Promise<void> {
  if (typeof value === 'object' && value !== null && knownJson(value) === undefined)
    rememberJson(value, await inTurn(caller, stringifyInSlices(value)));
}
