import { LRUCache } from 'lru-cache';
import { cataloguesOf, REMOVED_BEFORE_MS, stateKeyOf } from '@/lib/control/evals';
import { mayVouchFor } from '@/lib/control/registry';
import {
  findScenarios,
  reachOf,
  readableResult,
  runOnServer,
  type ScenarioContext,
  type ScenarioRow,
  type ScenarioTask,
  tasksOf,
  whyNotCallable,
} from '@/lib/control/scenarios';
import { authorize, authorizeByName } from '@/lib/domain/access/authorize';
import { INSTALL } from '@/lib/domain/access/team';
import {
  type ScenarioImpact,
  type ScenarioResult,
  type ScenarioShift,
  scenarioImpactSchema,
} from '@/lib/domain/scenarios/schema';
import { writes } from '@/lib/domain/skill/definition';
import { sha256 } from '@/lib/domain/skill/digest';
import type { SkillVersion } from '@/lib/domain/skill/version';
import type { SkillMap } from '@/lib/gateway/routing';
import { msg } from '@/lib/util/message';
import { addMs, HOUR_MS } from '@/lib/util/time';
import { type ReviewedChange, reviewedChangeOf } from './swaps';
import { needsOperator } from './trial';

/** `look` is for opening a review, `run` for its Run button, and `approve` reuses an operator's run. */
type Occasion = 'look' | 'run' | 'approve';

const VERDICTS = scenarioImpactSchema.shape.items.element.shape.verdict.options;

const mayVouchForAll = (context: ScenarioContext, swaps: ReviewedChange['swaps']): boolean =>
  swaps.every(({ after }) => mayVouchFor(context, after.definition));

/**
 * Which handlers may really run. Opening a review runs no unapproved code and makes no write, even for an operator, who
 * has not read the change yet. For anyone else, a version that needs an operator may reach only mocks.
 */
function guard(
  context: ScenarioContext,
  { swaps, isApproved }: ReviewedChange,
  occasion: Occasion,
): (task: ScenarioTask) => ScenarioTask {
  const isOperator = mayVouchForAll(context, swaps);
  const changed = new Set(swaps.map(({ after }) => after.definition.name));
  // Sharing covers the versions that the skill's team has released, and not those that anyone may propose.
  const mayTest = authorizeByName(context.actor, 'test', context.catalogue.skills);
  const isOfOtherTeam = ({ definition }: SkillVersion) => authorize(context.actor, 'test') && !mayTest(definition.name);
  const restricted = swaps
    .map(({ after }) => after)
    .filter((version) => isOfOtherTeam(version) || needsOperator(context.catalogue, version, isApproved));
  return (task) => {
    const reached = reachOf(task.skills, [task.start]);
    const met = restricted.filter(
      ({ hash, definition: { name } }) => reached.has(name) && task.skills.get(name)?.stable?.hash === hash,
    );
    const forbids: ScenarioTask['forbids'] = ({ definition }) => {
      const { name } = definition;
      const blocking = isOperator ? met.find((one) => occasion === 'look' && one.definition.name === name) : met[0];
      if (blocking) return msg('scenario.needs_operator', { skill: blocking.definition.name });
      if (occasion === 'look' && writes(definition)) return msg('scenario.needs_request', { skill: name });
      const isNew = !context.catalogue.skills.get(name)?.stable;
      return whyNotCallable(context, task, name, changed.has(name) && (isNew || (isOperator && occasion !== 'look')));
    };
    return { ...task, forbids };
  };
}

function verdictOf(before: ScenarioResult, after: ScenarioResult): ScenarioShift['verdict'] {
  if (after.status === 'skipped') return 'skipped';
  if (after.status === 'failed') return before.status === 'failed' ? 'failing' : 'broken';
  return before.status === 'failed' ? 'fixed' : 'passing';
}

async function compare(
  context: ScenarioContext,
  change: ReviewedChange,
  sides: SkillMap[],
  rows: ScenarioRow[],
  occasion: Occasion,
): Promise<ScenarioImpact> {
  const scenarios = rows.map(({ scenario }) => scenario);
  const tasks = await Promise.all(sides.map((skills) => tasksOf(context.router, skills, scenarios)));
  const touches = ({ skills, start, scenario }: ScenarioTask): boolean => {
    const reached = reachOf(skills, [start, scenario.skill]);
    return change.swaps.some(({ after }) => reached.has(after.definition.name));
  };
  const picked = rows
    .map((row, index) => ({ row, pair: tasks.flatMap((side) => side[index] ?? []) }))
    .filter(({ pair }) => pair.some(touches) || pair[0]?.start !== pair[1]?.start);
  const guarded = guard(context, change, occasion);
  // Whoever removed a scenario has taken back its leave to write.
  const withoutWrites = (task: ScenarioTask): ScenarioTask => ({
    ...task,
    forbids: (skill) =>
      writes(skill.definition)
        ? msg('scenario.removed_write', { skill: skill.definition.name })
        : (task.forbids?.(skill) ?? null),
  });
  const planned = picked.flatMap(({ row, pair }) =>
    row.removedAt ? pair.map(guarded).map(withoutWrites) : pair.map(guarded),
  );
  const results = planned.length ? await runOnServer(context, planned) : [];

  const items = picked.flatMap(({ row: { id, removedAt, removedBy } }, index): ScenarioShift[] => {
    const [before, after] = results.slice(2 * index) as [ScenarioResult, ScenarioResult];
    const verdict = verdictOf(before, after);
    if (!removedAt) return [{ id, verdict, before, after, removed: null }];
    // An earlier draft of a new skill's scenario never passed, so nothing is hidden by its removal.
    const mayHideBreak =
      verdict === 'broken' ? before.status === 'passed' : verdict === 'skipped' && before.status !== 'failed';
    return mayHideBreak
      ? [{ id, verdict, before, after, removed: { by: removedBy ?? '', at: removedAt.toISOString() } }]
      : [];
  });
  return { status: 'done', items: items.sort((a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict)) };
}

/** An open page asks again every few seconds. An operator's own run is shown to everyone, and any other only to its actor. */
const impacts = new LRUCache<string, Promise<ScenarioImpact>>({ max: 200, ttl: HOUR_MS });

/** Runs the scenarios that reach a review's skills, without and with its change. */
export async function scenariosOfReview(
  context: ScenarioContext,
  id: string,
  occasion: Occasion,
): Promise<ScenarioImpact> {
  const { db, catalogue, actor } = context;
  const change = await reviewedChangeOf(db, id);
  if (!change.isWaiting) return { status: 'closed', items: [] };
  const rows = await findScenarios(db, addMs(change.proposedAt ?? context.now(), -REMOVED_BEFORE_MS));
  if (!rows.length) return { status: 'done', items: [] };

  const { skills } = catalogue;
  const states = [stateKeyOf(skills), change.swaps.map(({ before, after }) => [before?.hash, after.hash])];
  const shared = sha256(JSON.stringify([id, states, rows.map((row) => [row.id, row.removedAt])]));
  const own = `${shared} ${actor.id} ${change.isApproved}`;
  const ownRun = `${shared} ${actor.id}`;
  const reusable = { run: [], approve: [shared, ownRun], look: [shared, ownRun, own] }[occasion];
  const known = reusable.map((key) => impacts.get(key)).find(Boolean);
  if (known) return known;
  // A team's operator may not run other teams' skills, so that run would be incomplete for anyone else.
  const isComplete = occasion !== 'look' && authorize(actor, 'operate', INSTALL);
  const key = isComplete ? shared : occasion !== 'look' && mayVouchForAll(context, change.swaps) ? ownRun : own;
  const impact = compare(context, change, cataloguesOf(skills, change.swaps), rows, occasion);
  impacts.set(key, impact);
  impact.catch(() => impacts.delete(key));
  return impact;
}

/** The scenarios that an approval must explain: those that break, and removed ones that could not be checked. */
export const countBroken = ({ items }: ScenarioImpact): number =>
  items.filter(({ verdict, removed }) => verdict === 'broken' || removed).length;

export function readableScenarios(context: ScenarioContext, impact: ScenarioImpact): ScenarioImpact {
  const readable = readableResult(context);
  return {
    ...impact,
    items: impact.items.map((one) => ({ ...one, before: readable(one.before), after: readable(one.after) })),
  };
}
