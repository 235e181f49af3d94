import { failed, outcomeUnknown } from '@/lib/domain/call/outcome';
import { type Definition, type FlowStep, isRepeatable } from '@/lib/domain/skill/definition';
import { isSatisfied, renderTemplate } from '@/lib/domain/skill/expressions';
import { fieldsFor } from '@/lib/domain/skill/parameters';
import type { Resolution } from '@/lib/domain/skill/resolve';
import { type CallContext, childContext, resolveCall } from '@/lib/gateway/context';
import { checkInput } from '@/lib/gateway/validation/checks';
import { withPatterns } from '@/lib/gateway/validation/patterns';
import { validateResult } from '@/lib/gateway/validation/rules';
import { messageOf } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { outputOf, type StepState, type StoredFlowRun, startUndo, valuesStillNeeded } from './state';

/** An undo or an `after_commit` step is tried this often before it needs attention. */
const MAX_TRIES = 5;
const TOO_LATE = failed('EXTERNAL_TIMEOUT', 'The time ran out.');

export type PinnedVersions = Map<string, Resolution & { error?: undefined }>;

/** Stores a step's result, and the input for its undo. */
export function finishStep(
  flow: Definition,
  { state }: StoredFlowRun,
  pins: PinnedVersions,
  index: number,
  data: unknown,
): void {
  const [step, progress] = [flow.steps[index] as FlowStep, state.steps[index] as StepState];
  const { read_only, undo = null } = pins.get(step.skill)?.skill.definition ?? {};
  const undoing = read_only || undo === null ? undefined : pins.get(undo)?.skill.definition;
  Object.assign(progress, {
    status: 'done',
    undo: undoing && fieldsFor(undoing, data, progress.input),
    input: undefined,
  });
  state.values = valuesStillNeeded(flow, index, { ...state.values, [step.id]: data });
}

/**
 * Takes a run as far as it can go now. The run is saved before and after every write, so a server that takes it over knows
 * whether each write was made, was not made, or may have been made.
 */
export class FlowDriver {
  constructor(
    /** The flow's own call. Each step is a child of it. */
    private readonly context: CallContext,
    private readonly flow: Definition,
    private readonly run: StoredFlowRun,
    private readonly pins: PinnedVersions,
    private readonly save: () => Promise<void>,
  ) {}

  /** Runs the steps, and commits or undoes them. */
  async advance(): Promise<void> {
    const { state } = this.run;
    for (const [index, step] of this.flow.steps.entries())
      if (state.phase === 'running' && !state.stuck && /^(waiting|running)$/.test(state.steps[index]?.status ?? ''))
        await this.runStep(step, index);
    if (state.phase === 'running' && !state.stuck) await this.commit();
    if (state.phase === 'undoing') await this.finish('undo');
  }

  /** Works through what is left once the outcome is known: the undos, last first, or the `after_commit` steps. */
  async finish(on: 'undo' | 'after_commit'): Promise<void> {
    const { state } = this.run;
    const [due, begun, end] =
      on === 'undo' ? (['done', 'undoing', 'undone'] as const) : (['queued', 'running', 'done'] as const);
    const steps = [...this.flow.steps.entries()];
    for (const [index, step] of on === 'undo' ? steps.reverse() : steps) {
      const progress = state.steps[index] as StepState;
      const own = this.definitionOf(step.skill);
      if ((progress.status !== due && progress.status !== begun) || (on === 'undo' && own.read_only)) continue;
      const [name, input] = on === 'undo' ? [own.undo, progress.undo] : [step.skill, progress.input];
      if (name === null || !input) {
        progress.status = 'left';
        continue;
      }
      const isSafe = isRepeatable(this.definitionOf(name));
      if (progress.status === begun && !isSafe) return this.markStuck(step, on);
      progress.status = begun;
      await this.save();
      const { outcome, ran } = await this.call(step, progress, name, input, on === 'undo');
      if (!outcome.ok) {
        progress.status = due;
        return ++state.tries >= MAX_TRIES || (ran && !isSafe) ? this.markStuck(step, on) : undefined;
      }
      Object.assign(progress, { status: end, input: undefined, undo: undefined });
      state.tries = 0;
    }
    state.phase = on === 'undo' ? 'failed' : 'succeeded';
  }

  private definitionOf(name: string): Definition {
    return this.pins.get(name)?.skill.definition as Definition;
  }

  private markStuck({ id }: FlowStep, on: 'step' | 'undo' | 'after_commit'): void {
    this.run.state.stuck = { step: id, on };
  }

  private get isLate(): boolean {
    return Date.now() >= (this.run.state.deadline ?? Number.POSITIVE_INFINITY);
  }

  /** What expressions can read. A step whose id is `user` hides the end user, even if it was skipped. */
  private get scope(): JsonObject {
    const { values, input, user } = this.run.state;
    return this.flow.steps.some(({ id }) => id === 'user') ? { ...values, input } : { ...values, input, user };
  }

  /** Null if the step is skipped. */
  private inputOf({ skill, when, input, after_commit }: FlowStep): unknown {
    const { scope } = this;
    if (when !== null && !isSatisfied(when, scope)) return null;
    const rendered = renderTemplate(input, scope) ?? {};
    // Invalid input that is found now still undoes the flow. After the commit it could only be reported.
    const checked = after_commit ? checkInput(this.definitionOf(skill), rendered) : null;
    if (checked && !checked.valid) throw new Error(checked.faults.map(({ message }) => message).join(' '));
    return rendered;
  }

  private async runStep(step: FlowStep, index: number): Promise<void> {
    const { flow, run, pins } = this;
    const { state } = run;
    const progress = state.steps[index] as StepState;
    const skill = this.definitionOf(step.skill);
    const where = `Step ${step.id} (${step.skill}) failed`;
    const wasCutOff = progress.status === 'running';
    if (wasCutOff && !isRepeatable(skill)) return this.markStuck(step, 'step');
    if (!wasCutOff) {
      if (this.isLate) return startUndo(state, TOO_LATE, `Step ${step.id} was not begun`);
      try {
        progress.input = await withPatterns(this.context.request.caller, () => this.inputOf(step));
      } catch (error) {
        progress.status = 'failed';
        return startUndo(state, failed('EXECUTION_FAILED', messageOf(error)), where);
      }
      progress.status = progress.input === null ? 'skipped' : step.after_commit ? 'queued' : 'running';
      if (progress.status !== 'running') return;
      if (!skill.read_only) await this.save();
    }

    if (this.context.depth === 0)
      this.context.request.caller.client?.().progress({ progress: index, total: flow.steps.length, message: step.id });
    const { outcome, ran } = await this.call(step, progress, step.skill, progress.input);
    if (outcome.ok) finishStep(flow, run, pins, index, outcome.data);
    else if (!skill.read_only && (outcome.uncertain || (wasCutOff && !ran))) return this.markStuck(step, 'step');
    else {
      // The write was made even though its result is invalid, so it must be undone too.
      if (!skill.read_only && outcome.error.code === 'INVALID_RESULT') finishStep(flow, run, pins, index, outcome.data);
      else progress.status = 'failed';
      startUndo(state, outcome, where);
    }
    if (!skill.read_only) await this.save();
  }

  private async commit(): Promise<void> {
    const { state } = this.run;
    const output = outputOf(this.flow);
    try {
      const outcome = await withPatterns(this.context.request.caller, () => {
        const data = 'step' in output ? state.values[output.step ?? ''] : renderTemplate(output.template, this.scope);
        return this.isLate ? TOO_LATE : validateResult(this.flow, state.input, data, state.user ?? null);
      });
      if (!outcome.ok) startUndo(state, outcome, 'The flow could not be completed');
      else
        Object.assign(state, {
          outcome,
          phase: state.steps.some(({ status }) => status === 'queued') ? 'sending' : 'succeeded',
        });
    } catch (error) {
      startUndo(state, failed('EXECUTION_FAILED', messageOf(error)), 'Its output failed');
    }
  }

  private async call(step: FlowStep, progress: StepState, name: string, input: unknown, isUndo = false) {
    const { context, run } = this;
    // The caller's deadline never interrupts a write, because its outcome would then be unknown.
    const deadline =
      this.definitionOf(name).read_only && run.state.phase === 'running' ? context.deadline : Number.POSITIVE_INFINITY;
    const child = childContext(context, name, input);
    const current = resolveCall(child);
    const pinned = !isUndo && current.error?.code === 'SKILL_DISABLED' ? current : this.pins.get(name);
    const result = await context.gateway.call({
      ...child,
      deadline,
      pinned,
      awaited: true,
      shared: structuredClone(run.state.values),
      idempotencyKey: `${run.id}:${step.id}${isUndo ? ':undo' : ''}`,
    });
    const isUnconfirmed = result.fallback && !result.definition?.read_only;
    const outcome = isUnconfirmed ? outcomeUnknown(`${name} did not confirm its change.`) : result.outcome;
    Object.assign(progress, { span_id: child.id, error_code: outcome.ok ? undefined : outcome.error.code });
    return { ...result, outcome };
  }
}
