// Work on large values runs one piece at a time, and callers take turns. Small calls run between its steps.

import { setImmediate as nextLoop, setTimeout as sleep } from 'node:timers/promises';
import { FairShare } from '@/lib/util/fair-share';
import { parseInSlices, type Sliced, stringifyInSlices } from '@/lib/util/json-slices';
import { knownJson, rememberJson } from '@/lib/util/large-json';
import { anyoneIsCalling, runInSlices } from './pacing';

/** A step that cannot be sliced, and took longer than this, is followed by a rest of `REST_FACTOR` times its length. */
const STALL_MS = 3;
const REST_FACTOR = 10;
const LONGEST_REST_MS = 750;

const thread = new FairShare(1);

/** Gives the function that ends the step and rests. Only CPU time counts, so a busy machine does not lengthen the rest. */
function beginStep(): () => Promise<void> {
  const [began, before, hasCallers] = [performance.now(), process.cpuUsage(), anyoneIsCalling()];
  return () => {
    const { user, system } = process.cpuUsage(before);
    const tookMs = Math.min(performance.now() - began, (user + system) / 1000);
    const mustRest = tookMs > STALL_MS && hasCallers;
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
    let endStep = beginStep();
    const result = await runInSlices(work, async () => {
      await endStep();
      endStep = beginStep();
    });
    await endStep();
    return result;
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
