// Whether a call needs a person's approval.

import { asksForApproval, type DefinitionsOf, servingDefinitions, undoOf } from '@/lib/domain/skill/approval';
import type { Definition, FlowStep } from '@/lib/domain/skill/definition';
import { isSatisfied, renderTemplate, variablePaths } from '@/lib/domain/skill/expressions';
import { isObject, type JsonObject } from '@/lib/util/json';
import type { CallContext, CallResult, SkillCall } from '../context';
import { lookUpFor, scopeOfRules } from '../stages/rules';
import { checkInput } from '../validation/checks';
import { withPatterns } from '../validation/patterns';

/** An input as far as it is known before anything runs. If it is partial, an absent field may still get a value. */
interface KnownInput {
  values: JsonObject;
  isPartial: boolean;
}

const UNKNOWN: KnownInput = { values: {}, isPartial: true };

/** The rules of every serving version apply. Otherwise a caller could choose the version that does not ask. */
export const definitionsFor =
  ({ gateway, request }: CallContext): DefinitionsOf =>
  (name) => {
    const proposed = request.proposed?.get(name);
    return servingDefinitions(gateway.skills().get(name)).concat(proposed?.definition ?? []);
  };

/** This runs for every call, so it allocates nothing. */
export function hasApprovalRule({ gateway, name, skill }: SkillCall): boolean {
  const state = gateway.skills().get(name);
  return Boolean(
    skill.definition.requires_approval ||
      state?.stable?.definition.requires_approval ||
      state?.rollout?.candidate.definition.requires_approval,
  );
}

const askingDefinitions = (call: SkillCall): Definition[] =>
  [...new Set([call.skill.definition, ...definitionsFor(call)(call.name)])].filter(asksForApproval);

/** False only if the rule is known not to apply. It calls no skill. */
function ruleMayApply(definition: Definition, { values, isPartial }: KnownInput, user: string | null): boolean {
  const rule = definition.requires_approval;
  if (typeof rule !== 'string') return true;
  const scope = scopeOfRules(definition, values, user);
  const isKnown = ([name, field = '']: string[]): boolean =>
    Object.hasOwn(scope, name as string) &&
    (!isPartial || Object.hasOwn(values, name === 'input' ? field : (name as string)));
  try {
    return !variablePaths(rule).every(isKnown) || isSatisfied(rule, scope);
  } catch {
    return true;
  }
}

function scopeBeforeRun({ steps }: Definition, { values, isPartial }: KnownInput, user: string | null): JsonObject {
  return { ...(!isPartial && { input: values }), ...(!steps.some(({ id }) => id === 'user') && { user }) };
}

/** What a step will be called with, as far as the flow's own input says. Null if the step will be skipped. */
function inputOfStep({ when, input }: FlowStep, scope: JsonObject): KnownInput | null {
  const isKnown = (template: unknown): boolean => variablePaths(template).every(([name]) => Object.hasOwn(scope, name));
  try {
    if (when !== null && isKnown(when) && !isSatisfied(when, scope)) return null;
    const known = isObject(input) ? Object.entries(input).filter(([, value]) => isKnown(value)) : [];
    const values = renderTemplate(isKnown(input) ? input : Object.fromEntries(known), scope);
    return isObject(values) ? { values, isPartial: !isKnown(input) } : UNKNOWN;
  } catch {
    return UNKNOWN;
  }
}

/** The steps and undos of a flow that may need approval. A flow cannot pause, so these are asked for before it begins. */
export function stepsThatMayAsk(call: SkillCall): string[] {
  const definitionsOf = definitionsFor(call);
  const { user } = call.request;
  const asking = new Set<string>();

  function visit(flow: Definition, input: KnownInput, path: string[]): void {
    const scope = scopeBeforeRun(flow, input, user);
    for (const step of flow.steps) {
      const given = inputOfStep(step, scope);
      if (!given) continue;
      visitCallee(step.skill, given, path);
      if (!step.after_commit)
        for (const undo of definitionsOf(step.skill).flatMap(undoOf)) visitCallee(undo, UNKNOWN, path);
    }
  }

  function visitCallee(name: string, given: KnownInput, path: string[]): void {
    for (const definition of path.includes(name) ? [] : definitionsOf(name)) {
      if (!definition.requires_approval && !definition.steps.length) continue;
      const input = { ...given, values: checkInput(definition, given.values).input as JsonObject };
      if (asksForApproval(definition) && ruleMayApply(definition, input, user)) asking.add(name);
      visit(definition, input, [...path, name]);
    }
  }

  visit(call.skill.definition, { values: call.input as JsonObject, isPartial: false }, [call.name]);
  return [...asking];
}

/** What a held flow would pass to its steps. A flow may leave it to their schemas to say what is sensitive. */
export function stepInputsOf(call: SkillCall): NonNullable<CallResult['stepInputs']> {
  const flow = call.skill.definition;
  const scope = scopeBeforeRun(flow, { values: call.input as JsonObject, isPartial: false }, call.request.user);
  return flow.steps.flatMap((step) => {
    const input = inputOfStep({ ...step, when: null }, scope)?.values;
    return definitionsFor(call)(step.skill).map((definition) => ({ definition, input }));
  });
}

/** Whether this call may need approval, or may have needed it when it was sent before. It calls no skill. */
export function mayNeedApproval(call: SkillCall): boolean {
  const input = { values: call.input as JsonObject, isPartial: false };
  return (
    askingDefinitions(call).some((definition) => ruleMayApply(definition, input, call.request.user)) ||
    stepsThatMayAsk(call).length > 0
  );
}

/** The skill's own `requires_approval`, if it applies to this call. A rule that cannot be evaluated applies. */
export async function ruleThatApplies(call: SkillCall): Promise<true | string | undefined> {
  for (const definition of askingDefinitions(call)) {
    const rule = definition.requires_approval;
    if (typeof rule !== 'string') return true;
    const scope = scopeOfRules(definition, call.input as JsonObject, call.request.user);
    try {
      if (await lookUpFor(call, definition, rule, scope)) return rule;
      if (await withPatterns(call.request.caller, () => isSatisfied(rule, scope))) return rule;
    } catch {
      return rule;
    }
  }
  return undefined;
}
