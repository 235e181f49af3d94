import { type EvalContext, type LabelledCase, labelCases, revertCases } from '@/lib/control/evals';
import { authorizeByName } from '@/lib/domain/access/authorize';
import { addHeldFeedback, removeHeldFeedback } from '@/lib/observe/traces';
import { type Change, change } from '@/lib/platform/change';
import type { Prisma } from '@/lib/platform/db';
import { groupBy } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { newId } from '@/lib/util/ids';
import { msg } from '@/lib/util/message';
import { addMs, DAY_MS, MINUTE_MS } from '@/lib/util/time';
import { traceOfMiss, wrongChoicesOf } from './detect';
import { MISS_DAYS, ownersOfMiss, readMisses } from './read';
import type { Miss, MissConfirmation, MissDecision } from './schema';

/** A rollout's guard cannot forget what it has read, so a confirmation's feedback counts only after this time. */
const UNDO_MS = MINUTE_MS;

/** Everything that is stored comes from the log, and nothing from the request. */
async function requireMisses(context: EvalContext, ids: string[]): Promise<Miss[]> {
  const wanted = new Set(ids);
  const misses = (await readMisses(context, [...new Set(ids.map(traceOfMiss))])).filter(({ id }) => wanted.has(id));
  if (misses.length < wanted.size) throw new Refusal('conflict', msg('misses.changed'));
  const isOwn = authorizeByName(context.actor, 'test', context.catalogue.skills);
  if (!misses.every((miss) => isOwn(...ownersOfMiss(miss)))) throw new Refusal('forbidden', msg('team.case_forbidden'));
  return misses;
}

/** Misses that fit no skill stay listed as a wanted skill. With `revisesWanted`, they may be decided again, and are returned. */
async function requireUndecided({ tx }: Change, ids: string[], revisesWanted: boolean): Promise<Set<string>> {
  const decisions = await tx.missDecision.findMany({ where: { missIds: { hasSome: ids } } });
  const earlier = decisions.find(({ action, expectSkill }) => !revisesWanted || action === 'dismissed' || expectSkill);
  if (earlier) throw new Refusal('conflict', msg('misses.decided', { name: earlier.actorName }));
  return new Set(decisions.flatMap(({ missIds }) => missIds));
}

async function saveDecision(
  { tx, at, actor, record }: Change,
  action: 'confirmed' | 'dismissed',
  missIds: string[],
  expectSkill: string | null = null,
  cases: LabelledCase[] = [],
): Promise<string> {
  // Older decisions are about misses that are no longer read.
  await tx.missDecision.deleteMany({ where: { at: { lt: addMs(at, -(MISS_DAYS + 1) * DAY_MS) } } });
  const id = newId('dec');
  const by = { actorId: actor.id, actorName: actor.name, at };
  await tx.missDecision.create({
    data: { id, action, missIds, expectSkill, cases: cases as Prisma.InputJsonArray, ...by },
  });
  const label = action === 'confirmed' && { expect_skill: expectSkill };
  record(`misses.${action}`, 'misses', { after: { misses: missIds.length, ...label } });
  return id;
}

/** The calls and routings that did not lead to the right skill, and that have no feedback yet. */
const unreportedWrongSpans = (misses: Miss[], right: string | null) =>
  misses
    .filter(({ signal, chosen }) => signal !== 'wrong_skill' && chosen !== right)
    .map((miss) => ({
      traceId: miss.trace_id,
      spanId: miss.span_id,
      skill: miss.chosen ?? '',
      expectSkill: right ?? '',
    }));

/** Makes a case of each query, and reports the wrong choices that the agent did not report itself. */
export async function confirmMisses(
  context: EvalContext,
  { ids, expect_skill: named, replace }: MissConfirmation,
): Promise<MissDecision> {
  const expect_skill = named && context.catalogue.resolveAlias(named);
  const misses = await requireMisses(context, ids);
  const cases = [...groupBy(misses, ({ query }) => query)].flatMap(([query, same]) =>
    query === null ? [] : { query, expect_skill, wrong_choice: wrongChoicesOf(same, expect_skill)[0] },
  );
  return change(context, async (work) => {
    const revised = await requireUndecided(work, ids, replace);
    // As with `POST /feedback`, only an operator may judge the calls of others.
    const mayJudge = authorizeByName(work.actor, 'operate', context.catalogue.skills);
    const judged = misses.filter(({ id, chosen }) => mayJudge(chosen ?? expect_skill) && !revised.has(id));
    const wrongSpans = unreportedWrongSpans(judged, expect_skill);
    const labelled = await labelCases(work, cases, replace);
    return {
      id: await saveDecision(work, 'confirmed', ids, expect_skill, labelled),
      cases: labelled.length,
      feedback: await addHeldFeedback(work.tx, wrongSpans, work.actor.id, addMs(work.at, UNDO_MS)),
      wrong_choice: wrongChoicesOf(misses, expect_skill)[0] ?? null,
    };
  });
}

/** Hides these misses only. The same query is listed again if it is missed again. */
export async function dismissMisses(context: EvalContext, { ids }: { ids: string[] }): Promise<MissDecision> {
  await requireMisses(context, ids);
  return change(context, async (work) => {
    await requireUndecided(work, ids, true);
    return { id: await saveDecision(work, 'dismissed', ids), cases: 0, feedback: 0, wrong_choice: null };
  });
}

export function undoMissDecision(context: EvalContext, { id }: { id: string }): Promise<void> {
  return change(context, async (work) => {
    const { tx, at, actor, record } = work;
    const decision = await tx.missDecision.findUnique({ where: { id, actorId: actor.id } });
    if (!decision) throw new Refusal('not_found', msg('misses.no_such_decision'));
    if (decision.action === 'confirmed') {
      const countsAt = addMs(decision.at, UNDO_MS);
      if (at >= countsAt) throw new Refusal('conflict', msg('misses.too_late'));
      await revertCases(work, decision.cases as LabelledCase[]);
      await removeHeldFeedback(tx, actor.id, countsAt);
    }
    await tx.missDecision.delete({ where: { id } });
    record('misses.undone', 'misses', { before: { action: decision.action, misses: decision.missIds.length } });
  });
}
