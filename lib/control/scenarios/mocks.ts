import { MASK } from '@/lib/domain/call/mask';
import type { ErrorCode } from '@/lib/domain/call/schema';
import type { MockAnswer, Scenario } from '@/lib/domain/scenarios/schema';
import { checkInput, mockRuntime, resultSchemaFaults } from '@/lib/gateway';
import type { SkillMap } from '@/lib/gateway/routing';
import { type Message, msg } from '@/lib/util/message';

type MockedRun = ReturnType<Parameters<typeof mockRuntime>[0]>;
type FailureOfRun = Extract<MockedRun, { ok: false }>['failure'];

/** How a handler must fail to cause each of these codes. Any other code is thrown as the handler's own. */
const CAUSES: Record<string, FailureOfRun['kind']> = {
  VALIDATE_FAILED: 'refused',
  VALIDATE_EXCEPTION: 'validate_threw',
  EXECUTION_FAILED: 'threw',
  EXTERNAL_TIMEOUT: 'timeout',
  OUTCOME_UNKNOWN: 'timeout',
  INVALID_RESULT: 'invalid_result',
  RESOURCE_LIMIT: 'memory',
  OVERLOADED: 'overloaded',
} satisfies Partial<Record<ErrorCode, FailureOfRun['kind']>>;

function runOf(name: string, { result, error }: MockAnswer): MockedRun {
  if (!error) return { ok: true, data: structuredClone(result) };
  const code = String(error.code);
  const { message = `The mock of ${name} failed with ${code}.`, retryable } = error;
  const cause = Object.hasOwn(CAUSES, code)
    ? { kind: CAUSES[code] ?? 'threw' }
    : { kind: 'threw' as const, reason: code };
  return { ok: false, failure: { ...cause, message, retryable, started: cause.kind !== 'overloaded' } };
}

/** A runtime for each mocked skill, by name. It gives its answers in turn, and then repeats the last one. */
export function mockRuntimesOf({ mocks = {} }: Scenario): Map<string, ReturnType<typeof mockRuntime>> {
  return new Map(
    Object.entries(mocks).map(([name, mock]) => {
      const answers = [mock].flat();
      return [name, mockRuntime(() => runOf(name, (answers.length > 1 ? answers.shift() : answers[0]) ?? {}))];
    }),
  );
}

/** What can be told without running: mocks that do not fit `returns`, and masked input that does not validate. */
export function scenarioWarnings({ skill, input, mocks = {} }: Scenario, skills: SkillMap): Message[] {
  const definitionOf = (name = '') => skills.get(name)?.stable?.definition;
  const causeOf = (faults: { message: string }[]) => faults.map(({ message }) => message).join(' ');
  const warnings = Object.entries(mocks).flatMap(([name, mock]) => {
    const definition = definitionOf(name);
    const results = [mock].flat().filter(({ error }) => !error);
    const faults = definition ? results.flatMap(({ result }) => resultSchemaFaults(definition, result ?? null)) : [];
    return faults.length ? msg('scenario.mock_misfit', { skill: name, cause: causeOf(faults.slice(0, 3)) }) : [];
  });
  const definition = definitionOf(skill);
  const checked =
    definition && JSON.stringify(input ?? null).includes(MASK) ? checkInput(definition, structuredClone(input)) : null;
  if (checked && !checked.valid) warnings.unshift(msg('scenario.masked_input', { cause: causeOf(checked.faults) }));
  return warnings;
}
