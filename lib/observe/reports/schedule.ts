import { SYSTEM } from '@/lib/domain/access/actor';
import { requirePermission } from '@/lib/domain/access/authorize';
import { healthBy, type StatsContext } from '@/lib/observe/traces';
import { change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import { requireTeam } from '@/lib/platform/teams';
import { type Week, weekAfter, weekNamed } from '@/lib/util/weeks';
import { resolveWeek } from './report';

/** If the server was down for more weeks than this, the older reports can be read but are not sent. */
const MAX_OVERDUE_WEEKS = 4;

/** Sends a week's report now, to every webhook or to those of one team. */
export function issueReport(
  context: ActorContext & StatsContext,
  input: { week: string; team?: string },
): Promise<void> {
  const { team } = input;
  requirePermission(context.actor, 'operate', { team });
  const week = resolveWeek(input.week, context);
  return change(context, async ({ tx, at, record }) => {
    await requireTeam(tx, team);
    // A report of an unfinished week, or of one team, must not replace the report that is due when the week ends.
    if (week.to <= at && !team)
      await tx.report.upsert({
        where: { week: week.name },
        create: { week: week.name, madeAt: at },
        update: { madeAt: at },
      });
    record('report.made', week.name, team ? { after: { team } } : undefined);
  });
}

/** Issues each overdue report exactly once, on whichever server gets there first. */
export async function issueDueReports(context: Omit<ActorContext, 'actor'> & StatsContext): Promise<void> {
  const { db, settings } = context;
  const last = resolveWeek('last', context);
  const rows = await db.report.findMany({ select: { week: true }, orderBy: { week: 'asc' } });
  const issued = rows.map(({ week }) => week);
  const first = weekNamed(issued[0] ?? last.name, settings.timezone) as Week;
  const due = Array.from({ length: MAX_OVERDUE_WEEKS }, (_, back) => weekAfter(last, back + 1 - MAX_OVERDUE_WEEKS));
  for (const { name, from, to } of due.filter((week) => week.from >= first.from && !issued.includes(week.name))) {
    const [health] = await healthBy(context, [], { range: { from, to } });
    await change({ ...context, actor: SYSTEM }, async ({ tx, at, record }) => {
      const { count } = await tx.report.createMany({ data: { week: name, madeAt: at }, skipDuplicates: true });
      if (count && health && health.calls > health.sample) record('report.made', name);
    });
  }
}
