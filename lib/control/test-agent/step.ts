import { isDeepStrictEqual } from 'node:util';
import { visibleTo } from '@/lib/domain/access/authorize';
import { fillReferences, scratchpadOf } from '@/lib/domain/agent/scratchpad';
import { type Caller, requestContext } from '@/lib/domain/call/context';
import type { PlanRecorder } from '@/lib/domain/call/span';
import { type Definition, writes } from '@/lib/domain/skill/definition';
import { isOffered, versionFor } from '@/lib/domain/skill/resolve';
import type { Gateway } from '@/lib/gateway';
import { type RouterContext, route } from '@/lib/gateway/routing';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { handOff } from './hand-off';
import { askModel } from './model';
import { OFFERED, offerFor } from './offer';
import { changedPlans, taskOfPlan } from './plan';
import { judgeProse } from './prose';
import { partsOf } from './reading';
import { Replies } from './replies';
import {
  type AgentConversation,
  type AgentStep,
  type AgentStepOf,
  type AgentTask,
  choiceBefore,
  lastOf,
  type ModelThinking,
  stepsOf,
  stepsSince,
} from './schema';
import { choiceOf, refusalOf } from './sources';
import { pursue, resume } from './task';
import { type AgentMove, type AgentView, STUCK } from './view';
import { correct, moveWithoutModel, stopAt } from './without-model';

type AgentContext = RouterContext & { gateway: Gateway; caller: Caller; callLog: PlanRecorder };

const MAX_CORRECTIONS = 2;
const MAX_CALLS_PER_TURN = 8;

const isCorrectable = (step: AgentStep): boolean =>
  step.type === 'refusal' ||
  (step.type === 'result' &&
    (step.envelope.error?.code === 'INVALID_PARAMS' || Boolean(step.envelope.error?.caller_error)));

/** Works out one conversation's next step. */
class AgentTurn implements AgentView {
  readonly steps: AgentStep[];
  readonly skills = new Map<string, Definition>();
  private readonly caller: Caller;
  /** The steps since the customer's last message. */
  private readonly recent: AgentStep[];
  private readonly traceId: string;
  /** Set once the model has been asked. It stays with the step, even if the agent overrules the model. */
  private thinking?: ModelThinking;

  constructor(
    private readonly context: AgentContext,
    { steps, trace_id }: AgentConversation,
  ) {
    this.caller = { ...context.caller, source: 'playground' };
    this.steps = steps;
    this.recent = stepsSince(steps, 'customer');
    this.traceId = trace_id;
    for (const [name, state] of this.visible()) {
      const version = isOffered(state, trace_id) && versionFor(state, trace_id);
      if (version) this.skills.set(name, version.definition);
    }
  }

  private readonly visible = () => visibleTo(this.caller.actor, this.context.catalogue.skills);

  readonly rank: AgentView['rank'] = async (query) => {
    const { decision, candidates } = await this.context.router.route(this.visible, {
      query,
      subject: this.traceId,
      top_k: 1,
    });
    return { decision, score: candidates[0]?.score ?? 0 };
  };

  async next(): Promise<AgentStep> {
    const move = await this.move();
    const step = move === STUCK ? await handOff(this) : move;
    const request = requestContext(this.caller, { trace_id: this.traceId });
    for (const plan of changedPlans(this, step, this.traceId, this.context.now()))
      this.context.callLog.recordPlan({ ...request, ...plan });
    const isAssistants = step.type === 'choice' || step.type === 'plan' || step.type === 'reply';
    return this.thinking && isAssistants ? { ...step, thinking: this.thinking } : step;
  }

  private move(): AgentMove | Promise<AgentMove> {
    const last = this.steps.at(-1);
    switch (last?.type) {
      case 'customer':
        return this.route(last.text);
      case 'route':
        return this.begin(last.routing.decision);
      case 'plan':
        return this.startPlan(last);
      case 'choice':
        return this.call(false);
      case 'approval':
        if (last.granted) return this.call(true);
        return this.lastChoice()?.purpose ? new Replies(this).handedOff() : new Replies(this).ending('declined');
      case 'result':
      case 'refusal':
        return this.goOn(last);
      default:
        throw new Refusal('invalid_request', msg('model.agent_waiting'));
    }
  }

  private lastChoice(): AgentStepOf<'choice'> | undefined {
    return lastOf(stepsSince(this.recent, 'plan'), 'choice');
  }

  private offered(): Definition[] {
    const names = lastOf(this.steps, 'route')?.offered ?? [];
    return names.flatMap((name) => this.skills.get(name) ?? []);
  }

  private async route(query: string): Promise<AgentStep> {
    const request = { query, top_k: OFFERED.most, trace_id: this.traceId };
    const { trace_id: _, ...routing } = await route(this.context, request, this.caller);
    return { type: 'route', routing, offered: await offerFor(this, routing, Boolean(this.context.settings.chat)) };
  }

  private begin(decision: string | null): AgentMove | Promise<AgentMove> {
    if (!this.context.settings.chat) return moveWithoutModel(this, decision, this.context.now());
    // The agent runs a model's plan by itself, also after the plan has had to ask for a value.
    const isInPlan = lastOf(this.steps, 'reply')?.pending?.plan_step !== undefined;
    return (isInPlan && resume(this, decision)) || this.askModel();
  }

  private startPlan(plan: AgentStepOf<'plan'>): AgentMove {
    const offered = this.offered().map(({ name }) => name);
    const fields = plan.steps.map(({ skill }) => skill).filter((name) => !offered.includes(name));
    const first = taskOfPlan(this.steps, 0);
    return first && !fields.length ? pursue(this, first) : { type: 'refusal', reason: 'not_offered', fields };
  }

  private async askModel(): Promise<AgentMove> {
    const { steps, recent, context } = this;
    const hasRun = stepsOf(recent, 'result').some(({ envelope }) => envelope.ok);
    const mayPlan = !hasRun && partsOf(stepsOf(recent, 'customer')[0]?.text ?? '').length > 1;
    const answer = await askModel(context.settings, steps, this.offered(), { mayPlan });
    this.thinking = answer.thinking;
    if ('text' in answer) return judgeProse(this, answer.text);
    if ('plan' in answer) return { type: 'plan', at: context.now().toISOString(), ...answer.plan };
    if (stepsOf(recent, 'choice').length >= MAX_CALLS_PER_TURN) return STUCK;
    const input = fillReferences(answer.input, scratchpadOf(stepsOf(steps, 'result')));
    const choice = choiceOf(answer.skill, input, this.skills.get(answer.skill), steps);
    return this.hasWritten(choice) ? new Replies(this).ending('done') : choice;
  }

  /** Whether this write has already succeeded in this turn. A weak model copies its last call again and again. */
  private hasWritten({ skill, input }: AgentStepOf<'choice'>): boolean {
    const definition = this.skills.get(skill);
    if (!definition || !writes(definition)) return false;
    return this.recent.some((step, index) => {
      if (step.type !== 'result' || !step.envelope.ok) return false;
      const earlier = choiceBefore(this.recent, index);
      return earlier?.skill === skill && isDeepStrictEqual(earlier.input, input);
    });
  }

  private async call(isApproved: boolean): Promise<AgentStep> {
    const { skill = '', input, task, purpose } = this.lastChoice() ?? {};
    // A task's skill was on offer when the task began, which may be some messages ago.
    const definition = task || purpose ? this.skills.get(skill) : this.offered().find(({ name }) => name === skill);
    if (!definition) return { type: 'refusal', reason: 'not_offered', fields: [] };
    const refusal = !purpose && refusalOf(input, definition, this.steps);
    if (refusal) return refusal;
    // Nobody is asked about a write that would be refused anyway.
    const mustAsk = writes(definition) && !isApproved;
    const request = { skill, input, trace_id: this.traceId, dry_run: mustAsk };
    const envelope = await this.context.gateway.execute(request, this.caller);
    return mustAsk && envelope.ok
      ? { type: 'question', side_effects: definition.side_effects }
      : { type: 'result', envelope };
  }

  /** The move after a call has ended or has been refused. */
  private goOn(last: AgentStepOf<'result' | 'refusal'>): AgentMove | Promise<AgentMove> {
    const hasModel = Boolean(this.context.settings.chat);
    const choice = this.lastChoice();
    const envelope = last.type === 'result' ? last.envelope : undefined;
    if (choice?.purpose === 'hand_off') return new Replies(this).handedOff(envelope);
    if (this.recent.filter(isCorrectable).length > MAX_CORRECTIONS) return STUCK;
    if (!choice) return hasModel ? this.askModel() : STUCK;

    const task: AgentTask | undefined =
      choice.task ?? (hasModel ? undefined : { skill: choice.skill, input: Object(choice.input) });
    const isInPlan = task?.plan_step !== undefined;
    // A look-up with no input was only a try, so its failure stops nothing.
    if (task && choice.purpose && (!envelope?.error || !Object.keys(Object(choice.input)).length))
      return pursue(this, task);
    // A service says in words which argument is wrong, and only a model can read that.
    const needsModel = task && envelope?.error?.caller_error;
    if (envelope?.error && (isInPlan || choice.purpose || needsModel || !isCorrectable(last)))
      return stopAt(this, choice, envelope.error);
    if (!task) return this.askModel();
    if (last.type === 'refusal') return correct(this, task, last.fields);
    if (envelope?.error) {
      const paths = envelope.error.faults?.map(({ path }) => path) ?? [];
      return correct(this, { ...task, input: Object(choice.input) }, paths);
    }

    const next = task.plan_step === undefined ? undefined : taskOfPlan(this.steps, task.plan_step + 1);
    if (next) return pursue(this, next);
    if (hasModel) return this.askModel();
    // Only a model or a person can follow instructions.
    return this.skills.get(choice.skill)?.kind === 'instructions' ? STUCK : new Replies(this).ending('done');
  }
}

export const nextStep = (context: AgentContext, conversation: AgentConversation): Promise<AgentStep> =>
  new AgentTurn(context, conversation).next();
