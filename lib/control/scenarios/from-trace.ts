import type { RegistryContext } from '@/lib/control/registry';
import { requirePermission } from '@/lib/domain/access/authorize';
import { MASK } from '@/lib/domain/call/mask';
import type { MockAnswer, Scenario, ScenarioDraft } from '@/lib/domain/scenarios/schema';
import { yamlOf } from '@/lib/domain/scenarios/yaml';
import { type Definition, writes } from '@/lib/domain/skill/definition';
import { hasExpression, variablePaths } from '@/lib/domain/skill/expressions';
import { KINDS } from '@/lib/domain/skill/kinds';
import type { Span } from '@/lib/domain/traces/schema';
import { getTrace } from '@/lib/observe/traces';
import { getOrCreate, groupBy } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { isObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { scenarioWarnings } from './mocks';

/** The pipeline gives these codes before the skill runs, and will give them again. */
const BEFORE_THE_RUN = /^(INVALID_PARAMS|RULE_DENIED|SKILL_NOT_FOUND)$/;

const codeOf = ({ error, error_code }: Span): string =>
  (error?.code === 'EXECUTION_FAILED' && error.reason) || error_code || 'EXECUTION_FAILED';

function answerOf(span: Span): MockAnswer {
  if (span.ok || (span.error_code === 'INVALID_RESULT' && span.output !== null)) return { result: span.output };
  const { message, retryable } = span.error ?? {};
  return { error: { code: codeOf(span), message, retryable: retryable || undefined } };
}

/** What the skill's own runtime answered, once for each attempt. */
function answersOf(span: Span, children: Span[], definition?: Definition): MockAnswer[] {
  const attempts = children.filter(({ kind }) => kind === 'attempt');
  // A handler's own fallback is code, which a mock replaces too.
  if (span.ok && children.some(({ kind, ok }) => kind === 'fallback' && ok)) return [answerOf(span)];
  if (attempts.length) return attempts.map(answerOf);
  const fellBack = span.fallback && children.some(({ skill }) => skill === definition?.fallback);
  return [fellBack ? { error: { code: 'OVERLOADED' } } : answerOf(span)];
}

/** The calls that the pipeline makes for a skill, even when a mock stands in for its handler. */
const calledByPipeline = ({ preconditions, fallback }: Definition): unknown[] => [
  fallback,
  ...variablePaths(preconditions.filter(hasExpression)).map(([name]) => name),
];

/** Drafts a scenario that repeats a call of a trace, and expects what happened then. Nothing is stored. */
export async function draftFromTrace(
  context: RegistryContext,
  asked: { trace_id: string; span_id?: string },
): Promise<ScenarioDraft> {
  const { skills } = context.catalogue;
  const { spans, truncated } = await getTrace(context, asked);
  const root = spans.find(
    ({ id, kind, parent_id }) => kind === 'call' && (asked.span_id ? id === asked.span_id : !parent_id),
  );
  if (!root) throw new Refusal('not_found', msg('scenario.no_such_call'));
  requirePermission(context.actor, 'test', skills.get(root.skill) ?? null);
  const childrenOf = groupBy(
    spans.sort((a, b) => (a.id < b.id ? -1 : 1)),
    ({ parent_id }) => parent_id,
  );
  const [answers, calls]: [Map<string, MockAnswer[]>, string[]] = [new Map(), []];

  function visit(span: Span): void {
    const definition = skills.get(span.skill)?.shown.definition;
    const children = childrenOf.get(span.id) ?? [];
    const runsItself =
      definition &&
      (definition.kind === 'flow' || (span === root && KINDS[definition.kind].isServed && !writes(definition)));
    if (span !== root) calls.push(span.skill);
    if (!runsItself && !BEFORE_THE_RUN.test(span.error_code ?? ''))
      getOrCreate(answers, span.skill, (): MockAnswer[] => []).push(...answersOf(span, children, definition));
    for (const child of children)
      if (child.kind === 'call' && (runsItself || (definition && calledByPipeline(definition).includes(child.skill))))
        visit(child);
  }
  visit(root);

  const mocks = [...answers].map(([skill, all]) => [
    skill,
    new Set(all.map((one) => JSON.stringify(one))).size > 1 ? all : all[0],
  ]);
  const scenario: Scenario = {
    name: `${root.skill} ${root.trace_id}`.slice(0, 200),
    skill: root.skill,
    input: isObject(root.input) || typeof root.input === 'string' ? root.input : undefined,
    user: root.user ?? undefined,
    mocks: mocks.length ? Object.fromEntries(mocks) : undefined,
    edge: !root.ok || root.fallback || undefined,
    expect: { ok: root.ok, error: root.ok ? undefined : codeOf(root), calls },
  };
  const text = yamlOf(scenario);
  const warnings = [
    ...scenarioWarnings(scenario, skills),
    ...(text.includes(MASK) ? [msg('scenario.has_masked')] : []),
    ...(truncated || text.includes('$truncated') ? [msg('scenario.truncated')] : []),
    ...(spans.some(({ skill, hidden }) => hidden && answers.has(skill)) ? [msg('team.mocks_empty')] : []),
    ...(answers.has(root.skill) ? [msg('scenario.mocks_itself', { skill: root.skill })] : []),
  ];
  return { text, warnings };
}
