// How a run's state is written into its row, and read from it.

import { outcomeUnknown } from '@/lib/domain/call/outcome';
import { type Database, Prisma, type Row } from '@/lib/platform/db';
import { ENCRYPTED_COLUMNS, isPlainIn, rewriteColumn } from '@/lib/platform/encrypted-columns';
import { DISCARDED, type Encryption } from '@/lib/platform/encryption';
import { Refusal } from '@/lib/util/errors';
import { hasEnded, type RunState, type StoredFlowRun, statusOf } from './state';

const VALUES_LOST = outcomeUnknown("The flow's values were encrypted under a key that has been lost.");

/** What is left of a state without the values that went through it. */
function withoutValues(state: RunState): RunState {
  const steps = state.steps.map(({ status, span_id, error_code }) => ({ status, span_id, error_code }));
  return { ...state, steps, subject: null, user: null, input: {}, values: {}, outcome: undefined };
}

/** A run that has ended keeps its steps' statuses, and its outcome if a key can replay it. All other values are dropped. */
const stateToKeep = (state: RunState): RunState =>
  hasEnded(state)
    ? { ...withoutValues(state), outcome: state.isReplayable === false ? undefined : state.outcome }
    : state;

/**
 * The run's progress stays readable, so that it can be listed without the key. Its `versions` do not, so that an earlier
 * release fails on such a run and does not go on with empty values.
 */
function stateText(state: RunState, encryption?: Encryption): string {
  const text = JSON.stringify(state);
  if (!encryption?.encryptsShared || (hasEnded(state) && !state.outcome)) return text;
  return JSON.stringify({ encrypted: encryption.encrypt(text), ...withoutValues(state), versions: undefined });
}

/** With `encryption`, the run's values are encrypted if the server can do so. */
export const columnsOf = ({ state }: StoredFlowRun, encryption?: Encryption) => ({
  status: statusOf(state),
  state: JSON.parse(stateText(stateToKeep(state), encryption)) as Prisma.InputJsonObject,
  updatedAt: new Date(),
});

/** The run without any values that are encrypted. */
export function runOf({ id, skill, version, traceId, state: stored }: Row.FlowRun): StoredFlowRun {
  const { encrypted: _, ...state } = Object(stored);
  return { id, skill, version, traceId, state };
}

/** The whole run. It throws if the key is missing or wrong. A run whose values were given up can only fail. */
export function decryptRun(row: Row.FlowRun, encryption: Encryption): StoredFlowRun {
  const [run, { encrypted }] = [runOf(row), Object(row.state)];
  if (!encrypted) return run;
  if (encrypted === DISCARDED)
    return { ...run, state: { ...run.state, versions: {}, phase: 'failed', outcome: VALUES_LOST } };
  const text = encryption.tryDecrypt(encrypted);
  if (text === null) throw new Refusal('conflict', encryption.whyUnreadable());
  return { ...run, state: JSON.parse(text), isSensitive: true };
}

/** Encrypts the values that these flows stored while there was no key. */
export function encryptStoredRuns(db: Database, encryption: Encryption, flows: string[]): Promise<number> {
  const { flowStates } = ENCRYPTED_COLUMNS;
  const hasValues = Prisma.sql`(status NOT IN ('succeeded', 'failed') OR state::text LIKE '%"outcome":%')`;
  const where = Prisma.sql`skill = ANY(${flows}::text[]) AND ${hasValues} AND ${isPlainIn(flowStates)}`;
  return rewriteColumn(db, flowStates, where, (text) => stateText(JSON.parse(text), encryption));
}
