import { saveAffectedTeams } from '@/lib/control/changes/proposals';
import { type EvalContext, impactOf } from '@/lib/control/evals';
import { affectsRouting } from '@/lib/domain/skill/diff';
import { change } from '@/lib/platform/change';
import { Prisma } from '@/lib/platform/db';
import { addMs, DAY_MS } from '@/lib/util/time';
import { reviewedChangeOf } from './swaps';

async function tellOfReview(context: EvalContext, id: string): Promise<void> {
  const { swaps, proposedAt } = await reviewedChangeOf(context.db, id);
  const rerouting = swaps.find(({ before, after }) => affectsRouting(before?.definition, after.definition));
  const affected = rerouting ? (await impactOf(context, swaps, { proposedAt })).affected_teams : [];
  if (!rerouting || !affected.length) return void (await saveAffectedTeams(context.db, id, []));
  await change(context, async ({ tx, record }) => {
    const teams = affected.map(({ team }) => team);
    // Another server may have told them already.
    if (!(await saveAffectedTeams(tx, id, teams))) return;
    for (const { team, skills, queries } of affected)
      record('review.affects', rerouting.after.definition.name, {
        after: { review_id: id, teams: [team], skills, queries },
      });
  });
}

/** Replays each new review once, and tells the teams whose queries it would take. A review may have been released by then. */
export async function tellAffectedTeams(context: EvalContext): Promise<void> {
  const { db, catalogue, now } = context;
  if (!catalogue.teams.length) return;
  const reviews = await db.review.findMany({
    where: {
      verdict: { in: ['open', 'approved'] },
      createdAt: { gt: addMs(now(), -DAY_MS) },
      affectedTeams: { equals: Prisma.DbNull },
      proposals: { some: { state: { not: 'superseded' } } },
    },
    select: { id: true },
    orderBy: { createdAt: 'desc' },
    // Each needs an index of its own, so a large import is spread over many turns.
    take: 5,
  });
  for (const { id } of reviews) await tellOfReview(context, id);
}
