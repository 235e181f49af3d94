import { isDeepStrictEqual } from 'node:util';
import type { Envelope } from '@/lib/domain/call/schema';
import type { FinishedSpan } from '@/lib/domain/call/span';
import type { Scenario } from '@/lib/domain/scenarios/schema';
import { bigintReplacer, isObject } from '@/lib/util/json';
import { type Message, msg } from '@/lib/util/message';

export type ScenarioAnswer = Pick<Envelope, 'ok' | 'error' | 'data' | 'fallback' | 'replayed'>;

const show = (value: unknown): Message | string =>
  value === undefined ? msg('scenario.nothing') : JSON.stringify(value, bigintReplacer);

/** An object may have more fields than expected. A list must have the expected length. */
function differences(path: string, expected: unknown, actual: unknown): Message[] {
  if (isObject(expected) && isObject(actual))
    return Object.entries(expected).flatMap(([key, value]) =>
      differences(`${path}.${key}`, value, Object.hasOwn(actual, key) ? actual[key] : undefined),
    );
  if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length)
    return expected.flatMap((item, index) => differences(`${path}[${index}]`, item, actual[index]));
  return expected === actual ? [] : [msg('scenario.differs', { path, expected: show(expected), actual: show(actual) })];
}

/** Whether the call succeeded or failed as expected. Without `ok` or `error`, it must succeed. */
export function outcomeFaults({ expect }: Scenario, { ok, error }: ScenarioAnswer): Message[] {
  const code = expect.error === undefined ? undefined : String(expect.error);
  const mustSucceed = expect.ok ?? code === undefined;
  const isMet = mustSucceed ? ok : !ok && (!code || code === error?.code || code === error?.reason);
  if (isMet) return [];
  const expected = mustSucceed ? msg('scenario.success') : (code ?? msg('scenario.failure'));
  const actual = error
    ? `${error.code}${error.reason ? ` (${error.reason})` : ''}: ${error.message}`
    : msg('scenario.success');
  return [msg('scenario.other_outcome', { expected, actual })];
}

/** The other expectations. `start` is the skill that was called first, which a scenario with a query may list in `calls`. */
export function detailFaults(
  { expect, query }: Scenario,
  answer: ScenarioAnswer,
  start: string | null,
  calls: string[],
): Message[] {
  const fields = (['data', 'fallback', 'replayed'] as const).filter(
    (field) => expect[field] !== undefined && (field !== 'data' || answer.ok || expect.ok === false || expect.error),
  );
  const faults = fields.flatMap((field) => differences(field, expect[field], answer[field]));
  const actual = query && start && expect.calls?.[0] === start ? [start, ...calls] : calls;
  if (expect.calls && !isDeepStrictEqual(expect.calls, actual))
    faults.push(
      msg('scenario.differs', {
        path: 'calls',
        expected: `[${expect.calls.join(', ')}]`,
        actual: `[${actual.join(', ')}]`,
      }),
    );
  return faults;
}

/** A flow's answer does not show that an undo or an `after_commit` step was refused, and `calls` lists it all the same. */
export function refusedSteps(spans: FinishedSpan[]): Message[] {
  return spans.flatMap(({ skill, outcome, parentId }) => {
    const flow = spans.find(({ id, definition }) => id === parentId && definition?.kind === 'flow');
    if (!flow || outcome.ok || !/^(INVALID_PARAMS|RULE_DENIED)$/.test(outcome.error.code)) return [];
    const { message } = outcome.error;
    const isTold = !flow.outcome.ok && flow.outcome.error.message.includes(message);
    return isTold ? [] : msg('scenario.step_refused', { skill, cause: message });
  });
}
