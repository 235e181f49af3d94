import { type Failure, failed, type Outcome, outcomeUnknown } from '@/lib/domain/call/outcome';
import { notShared } from '@/lib/domain/skill/resolve';
import { type Breakers, circuitOpen } from '@/lib/gateway/breakers/breakers';
import { type CallResult, callerIdOf, childContext, resolveCall, type SkillCall } from '@/lib/gateway/context';
import { forwardedHeadersOf } from '@/lib/gateway/forwarded-headers';
import { succeeds, withTimeout } from '@/lib/util/async';
import type { JsonObject } from '@/lib/util/json';
import type { Runtime } from '../runtime';
import { FlowDriver, type PinnedVersions } from './driver';
import type { RunState, StoredFlowRun } from './state';

const NO_DATABASE = failed('OVERLOADED', 'A flow needs the database, which cannot be reached.', {
  retryable: true,
  hint: 'Nothing was run. Call again shortly.',
});
const BEING_UNDONE = failed('EXTERNAL_TIMEOUT', 'The time ran out. Whatever the flow changed is being undone.');

/** Where runs are kept. */
export interface FlowStore {
  begin(run: StoredFlowRun): Promise<void>;
  save(run: StoredFlowRun): Promise<void>;
  /**
   * Does `work` on a run, saves it, and leaves what remains to the queue, whatever goes wrong.
   * It rejects if the run cannot be saved soon; the work then goes on without its caller.
   */
  workOn(run: StoredFlowRun, work: () => Promise<void>): Promise<void>;
}

/** For the author's commands, which have no database, and so send `after_commit` steps at once. */
const IN_MEMORY: FlowStore = { begin: async () => {}, save: async () => {}, workOn: (_, work) => work() };

/** The version of every step and undo, or why the flow cannot begin. */
function pinVersions(call: SkillCall, breakers: Breakers): PinnedVersions | Failure {
  const { name: flow, steps } = call.skill.definition;
  const pins: PinnedVersions = new Map();
  const refuse = ({ error }: Pick<Failure, 'error'>): Failure => ({
    ok: false,
    failureKind: 'unavailable',
    error: { ...error, message: `${flow} was not begun: ${error.message}` },
  });
  for (const { skill: name } of steps) {
    const found = resolveCall(childContext(call, name));
    if (found.error) return refuse(found);
    const { kind, read_only, undo } = found.skill.definition;
    if (kind === 'flow' && !read_only) return refuse(failed('RULE_DENIED', `${name} is a flow that writes.`));
    if (breakers.of(found.skill).refuses(callerIdOf(call)) && call.request.caller.source !== 'playground')
      return refuse(circuitOpen(name));
    pins.set(name, found);
    // It is the step that names its undo, so the undo need not be shared with the flow's team.
    const error = undo && !read_only && notShared(call.gateway.skills(), name, undo);
    if (error) return refuse({ error });
    // An undo runs even when it is switched off.
    const undoing =
      read_only || undo === null
        ? null
        : (resolveCall(childContext(call, undo)).skill ?? call.gateway.skills().get(undo)?.stable);
    if (undo && undoing && !pins.has(undo)) pins.set(undo, { skill: undoing, arm: null });
  }
  return pins;
}

/** The outcome to give the caller, for a run in its current state. */
export function outcomeOfRun(state: RunState): Outcome {
  const { outcome, phase, steps } = state;
  if (!outcome)
    return outcomeUnknown('The flow stopped at a write whose outcome is unknown. An operator has been asked.');
  if (outcome.ok) return outcome;
  const has = (status: string): boolean => steps.some((step) => step.status === status);
  const notes = [
    phase === 'undoing' ? 'Its changes are still being undone.' : has('undone') && 'Its changes were undone.',
    has('left') && 'A change that has no undo was left in place.',
  ];
  const message = [outcome.error.message, ...notes].filter(Boolean).join(' ');
  return { ok: false, error: { ...outcome.error, message } };
}

/** A forwarded header is never stored, so an `after_commit` step that needs one cannot wait for the queue. */
const forwardsAfterCommit = (call: SkillCall, pins: PinnedVersions): boolean =>
  call.skill.definition.steps.some(({ skill: name, after_commit }) => {
    const skill = after_commit && pins.get(name)?.skill;
    return skill && Object.keys(forwardedHeadersOf({ ...call, skill })).length > 0;
  });

async function runFlow(call: SkillCall, pins: PinnedVersions, store: FlowStore): Promise<CallResult> {
  const { definition, version } = call.skill;
  const { caller, traceId, subject, user } = call.request;
  const timeLeft = call.deadline - performance.now();
  const state: RunState = {
    phase: 'running',
    subject,
    user,
    caller,
    deadline: Number.isFinite(timeLeft) ? Date.now() + timeLeft : null,
    versions: Object.fromEntries([...pins].map(([name, { skill }]) => [name, skill.version])),
    input: call.input as JsonObject,
    values: {},
    steps: definition.steps.map(() => ({ status: 'waiting' })),
    tries: 0,
    isReplayable: call.depth === 0 && Boolean(call.idempotencyKey) && !caller.approval,
  };
  const run: StoredFlowRun = { id: call.id, skill: definition.name, version, traceId, state };
  if (!(await succeeds(store.begin(run)))) return { outcome: NO_DATABASE };

  const driver = new FlowDriver(call, definition, run, pins, () => store.save(run));
  const answer = store
    .workOn(run, async () => {
      await driver.advance();
      if (state.phase === 'sending' && (store === IN_MEMORY || forwardsAfterCommit(call, pins)))
        await driver.finish('after_commit');
    })
    .then(
      () => outcomeOfRun(state),
      () => outcomeUnknown('The database was lost during the flow. It will be finished or undone.'),
    );
  const inTime = await (Number.isFinite(timeLeft) ? withTimeout(timeLeft + 1, answer) : answer);
  // Past its deadline a run can only be undone, unless it has just been committed.
  return { outcome: inTime ?? (state.outcome?.ok ? await answer : BEING_UNDONE), ran: true };
}

/** A flow calls other skills in order, and undoes their changes if one of them fails. */
export const flowRuntime = (breakers: Breakers, store = IN_MEMORY): Runtime => ({
  async run(call) {
    const pins = pinVersions(call, breakers);
    return pins instanceof Map ? runFlow(call, pins, store) : { outcome: pins };
  },
  async check(call) {
    const pins = pinVersions(call, breakers);
    return { outcome: pins instanceof Map ? { ok: true, data: null } : pins };
  },
});
