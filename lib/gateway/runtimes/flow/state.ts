import type { Caller } from '@/lib/domain/call/context';
import type { Failure, Outcome } from '@/lib/domain/call/outcome';
import type { Definition } from '@/lib/domain/skill/definition';
import { variablePaths } from '@/lib/domain/skill/expressions';
import { isObject, type JsonObject } from '@/lib/util/json';
import type { FlowRun, RunStatus, StepProgress } from './schema';

export interface StepState extends StepProgress {
  /** Kept only while the step may have to be called again. */
  input?: unknown;
  /** What its undo will be called with. */
  undo?: JsonObject;
}

/** All that another server needs to go on with a run. It is stored, so a new field must be optional. */
export interface RunState {
  phase: Exclude<RunStatus, 'attention'>;
  stuck?: FlowRun['stuck'];
  subject: string | null;
  user?: string | null;
  caller: Caller;
  /** When its caller stops waiting, in epoch milliseconds. A run that has not succeeded by then is undone. */
  deadline: number | null;
  /** The version of each skill that it began with. */
  versions: Record<string, string>;
  input: JsonObject;
  /** By step id: only what later steps read. */
  values: JsonObject;
  steps: StepState[];
  /** Failures of the undo or `after_commit` step that is due. */
  tries: number;
  outcome?: Outcome;
  /** False if no idempotency key can ask for the outcome again. */
  isReplayable?: boolean;
}

export interface StoredFlowRun {
  id: string;
  skill: string;
  version: string;
  traceId: string;
  state: RunState;
  /** Once its values have been encrypted, they stay so, whatever becomes of the skills that marked them. */
  isSensitive?: boolean;
}

export const statusOf = ({ phase, stuck }: RunState): RunStatus => (stuck ? 'attention' : phase);
export const hasEnded = ({ phase }: RunState): boolean => phase === 'succeeded' || phase === 'failed';

/** The flow's answer: its `output`, or else its last step's result. */
export function outputOf({ output, steps }: Definition): { template: unknown } | { step: string | undefined } {
  return output === null ? { step: steps.findLast(({ after_commit }) => !after_commit)?.id } : { template: output };
}

/** The values that the steps after `index`, and the output, still read. */
export function valuesStillNeeded(flow: Definition, index: number, values: JsonObject): JsonObject {
  const output = outputOf(flow);
  const later = flow.steps.slice(index + 1).map(({ input, when }) => [input, when]);
  const paths = 'step' in output ? [...variablePaths(later), [output.step]] : variablePaths([later, output.template]);
  return Object.fromEntries(
    Object.entries(values).flatMap(([id, value]) => {
      const fields = paths.filter(([variable]) => variable === id).map(([, field]) => field);
      if (!fields.length) return [];
      if (fields.includes(undefined) || !isObject(value)) return [[id, value]];
      return [[id, Object.fromEntries(Object.entries(value).filter(([field]) => fields.includes(field)))]];
    }),
  );
}

/** Fails a run, and switches it to undoing its finished steps. */
export function startUndo(state: RunState, { error }: Failure, where: string): void {
  state.phase = 'undoing';
  state.outcome = {
    ok: false,
    error: { ...error, message: `${where}: ${error.message}`, retryable: false, faults: undefined },
  };
}
