import type { Database, Row } from '@/lib/platform/db';

/** The teams that an event names. Undefined if it names none, and is about a skill, whose team then counts. */
function teamsNamedBy({ action, after }: Row.AuditEvent): string[] | undefined {
  const { team, teams } = Object(after);
  if (Array.isArray(teams)) return teams;
  if (typeof team === 'string') return [team];
  // A key may have the same name as a skill.
  return action.startsWith('key.') ? [] : undefined;
}

/** Some events are only news to the teams that they name: the rest of the install has had, or will get, its own alert. */
const isForTeamsOnly = ({ action, after }: Row.AuditEvent): boolean =>
  action === 'review.affects' || (action === 'report.made' && Boolean(Object(after).team));

/** The events that a webhook of this team, or of the whole install, is told about. */
export async function eventsFor(
  db: Database,
  team: string | null,
  events: Row.AuditEvent[],
): Promise<Row.AuditEvent[]> {
  if (!team) return events.filter((event) => !isForTeamsOnly(event));
  const where = { team, name: { in: events.map(({ target }) => target) } };
  const skills = new Set((await db.skill.findMany({ where, select: { name: true } })).map(({ name }) => name));
  return events.filter(
    (event) => teamsNamedBy(event)?.includes(team) ?? (event.action === 'report.made' || skills.has(event.target)),
  );
}
