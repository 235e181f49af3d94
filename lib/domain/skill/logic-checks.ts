import { isObject } from '@/lib/util/json';
import { type Message, msg } from '@/lib/util/message';
import { reasonOf } from '@/lib/util/reasons';
import { type Definition, type FlowStep, isRepeatable } from './definition';
import { hasExpression, variablePaths } from './expressions';
import { kindsOf, SEVERAL_KINDS } from './kinds';
import { propertiesOf } from './parameters';
import { httpError } from './remote';

interface LogicProblem {
  field: 'steps' | 'output' | 'preconditions' | 'success_criteria' | 'requires_approval' | 'remote';
  /** The position of the step or rule. */
  index?: number;
  severity: 'error' | 'warning';
  message: Message;
}

type Lookup = (name: string) => Definition | undefined;

/** What a success criterion may call the skill's answer. */
export const RESULT_NAMES = ['result', 'output'];

function variableErrors(template: unknown, why: (variable: string) => Message | undefined): Message[] {
  try {
    return [...new Set(variablePaths(template).map(([variable]) => variable))].flatMap(
      (variable) => why(variable) ?? [],
    );
  } catch (error) {
    return [reasonOf(error)];
  }
}

function* ruleProblems(definition: Definition, lookup: Lookup): Generator<LogicProblem> {
  const { dependencies, parameters } = definition;
  const isInput = (name: string): boolean => name === 'input' || Object.hasOwn(propertiesOf(parameters), name);
  const why = {
    preconditions(name: string) {
      if (isInput(name)) return undefined;
      if (!dependencies.includes(name))
        return name === 'user' ? undefined : msg('rule.precondition_unknown_name', { name });
      return lookup(name)?.read_only === false ? msg('rule.precondition_writes', { name }) : undefined;
    },
    success_criteria: (name: string) =>
      isInput(name) || [...RESULT_NAMES, 'user'].includes(name)
        ? undefined
        : msg('rule.criterion_unknown_name', { name }),
  };
  for (const field of ['preconditions', 'success_criteria'] as const)
    for (const [index, rule] of definition[field].entries())
      for (const message of variableErrors(rule, why[field])) yield { field, index, severity: 'error', message };
  const forApproval = (name: string) => why.preconditions(name) && msg('rule.approval_unknown_name', { name });
  for (const message of variableErrors(definition.requires_approval, forApproval))
    yield { field: 'requires_approval', severity: 'error', message };
}

function stepWarnings({ id, after_commit }: FlowStep, skill: Definition, lookup: Lookup): Message[] {
  if (skill.read_only) return [];
  if (after_commit) return skill.idempotent ? [] : [msg('flow.after_commit_not_idempotent', { id, skill: skill.name })];
  const undo = skill.undo === null ? undefined : lookup(skill.undo);
  if (!undo) return [msg('flow.no_undo', { id, skill: skill.name })];
  return isRepeatable(undo) ? [] : [msg('flow.undo_not_idempotent', { id, undo: undo.name })];
}

function* flowProblems(flow: Definition, lookup: Lookup): Generator<LogicProblem> {
  const { steps, output } = flow;
  const before = (end: number, who: Message) => (variable: string) => {
    const place = steps.findIndex(({ id }) => id === variable);
    if (variable === 'input' || (variable === 'user' && place < 0)) return undefined;
    if (place < 0) return msg('flow.reads_unknown', { reader: who, variable });
    if (steps[place]?.after_commit) return msg('flow.reads_after_commit', { reader: who, variable });
    return place < end ? undefined : msg('flow.reads_later_step', { reader: who, variable });
  };
  for (const [index, step] of steps.entries()) {
    const { id, input, when } = step;
    const skill = lookup(step.skill);
    const unknown = Object.keys(
      isObject(input) && skill?.parameters.additionalProperties === false ? input : {},
    ).filter((name) => !Object.hasOwn(propertiesOf(skill?.parameters), name));
    const errors = [
      ...variableErrors([input, when], before(index, msg('flow.step', { id }))),
      when !== null && !hasExpression(when) && msg('flow.bad_condition', { id }),
      (id === 'input' || steps.findIndex((other) => other.id === id) < index) && msg('flow.id_taken', { id }),
      !skill && msg('flow.unknown_skill', { id, skill: step.skill }),
      unknown.length > 0 && msg('flow.unknown_input', { id, inputs: unknown, skill: step.skill }),
      skill?.kind === 'flow' && !skill.read_only && msg('flow.nested_write', { id }),
      flow.read_only && skill?.read_only === false && msg('flow.read_only_writes', { id }),
    ];
    for (const message of errors) if (message) yield { field: 'steps', index, severity: 'error', message };
    for (const message of skill ? stepWarnings(step, skill, lookup) : [])
      yield { field: 'steps', index, severity: 'warning', message };
  }
  for (const message of variableErrors(output, before(steps.length, msg('flow.output'))))
    yield { field: 'output', severity: 'error', message };
}

/** Why a definition is not of the kind that it claims, or cannot be called as one. */
export function kindProblem(definition: Definition): LogicProblem | null {
  const { kind, remote, parameters, secrets } = definition;
  const [marked, rival] = kindsOf(definition);
  const message = rival
    ? SEVERAL_KINDS
    : marked !== kind
      ? msg('skill.kind_changed')
      : isObject(remote) && 'url' in remote && httpError(remote, Object.keys(propertiesOf(parameters)), secrets);
  return message
    ? { field: [kind, marked, rival].includes('flow') ? 'steps' : 'remote', severity: 'error', message }
    : null;
}

/** What is wrong with a skill's rules, steps and address, given the other skills. */
export function logicProblems(definition: Definition, lookup: Lookup): LogicProblem[] {
  return [
    kindProblem(definition) ?? [],
    ...ruleProblems(definition, lookup),
    ...flowProblems(definition, lookup),
  ].flat();
}

/** A flow depends on its steps, whether or not it says so. */
export function withStepDependencies(definition: Definition): Definition {
  const called = definition.steps.map(({ skill }) => skill);
  return { ...definition, dependencies: [...new Set([...definition.dependencies, ...called])] };
}
