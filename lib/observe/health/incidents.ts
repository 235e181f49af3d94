import { SYSTEM } from '@/lib/domain/access/actor';
import { routes } from '@/lib/domain/console-routes';
import { CALL_IS } from '@/lib/domain/metrics/counting';
import { asTimestamps, endAt, startOfLast, type TimeRange } from '@/lib/domain/metrics/time-ranges';
import type { Catalogue } from '@/lib/gateway';
import { type CallLog, callerErrorCalls, countedCalls, healthBy, mergeHealth } from '@/lib/observe/traces';
import { change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import { Prisma } from '@/lib/platform/db';
import { groupBy, sumOf } from '@/lib/util/collections';
import { type Page, singlePage } from '@/lib/util/pagination';
import { fisherExactP, type Trials } from '@/lib/util/statistics';
import { addMs, DAY_MS, MINUTE_MS } from '@/lib/util/time';
import type { Incident } from './schema';
import { skillsOfTeam } from './team-skills';

const WINDOW_MS = 10 * MINUTE_MS;
const OPEN_THRESHOLD = { failures: 5, rate: 0.25, chance: 0.001 };
const CLOSE_THRESHOLD = { calls: 5, rate: 0.1, quietMs: 120 * MINUTE_MS };
/** These are failures, but the caller is their cause, so they open no incident. */
const CALLER_ERRORS = ['INVALID_PARAMS', 'VALIDATE_FAILED', 'RULE_DENIED', 'IDEMPOTENCY_CONFLICT', 'RUNS_ELSEWHERE'];

/** The start of the calls that are judged at this time. */
export const incidentWindowStart = (time: Date): Date => startOfLast(WINDOW_MS, time);

type IncidentContext = Omit<ActorContext, 'actor'> & { catalogue: Catalogue; callLog: CallLog };

/** A version that has been withdrawn can do no more harm, so its calls do not count. */
async function failuresBySkill(
  context: IncidentContext,
  range: TimeRange,
  skill?: string,
): Promise<(Trials & { skill: string })[]> {
  const { db, catalogue } = context;
  const filter = { skill, source: 'production' } as const;
  const rows = await db.$queryRaw<(Trials & { skill: string; version: string })[]>`
    SELECT skill, CASE source WHEN 'api' THEN version ELSE '' END AS version, sum(calls)::float8 AS total, sum(bad)::float8 AS bad
    FROM (SELECT skill, version, source, calls, calls * ${Prisma.raw(CALL_IS.failed)}::int AS bad
        FROM ${await countedCalls(context, { range, filter, eachSkill: true })} WHERE error_code NOT IN (${Prisma.join(CALLER_ERRORS)})
      UNION ALL SELECT *, -1, -1 FROM (${callerErrorCalls(range, filter)}) AS by_callers) AS calls
    WHERE source <> 'sample' GROUP BY 1, 2`;
  const serving = rows.filter((row) => {
    const { stable, rollout } = catalogue.skills.get(row.skill) ?? {};
    return ['', stable?.version, rollout?.candidate.version].includes(row.version);
  });
  return [...groupBy(serving, (row) => row.skill)].map(([name, versions]) => ({
    skill: name,
    total: sumOf(versions.map(({ total }) => total)),
    bad: sumOf(versions.map(({ bad }) => bad)),
  }));
}

/** The health figures for an alert. Calls that are still running are left out, so that the alert's link matches. */
async function figuresFor(context: IncidentContext, skill: string, from: Date) {
  const range = { from, to: endAt(context.now()) };
  await context.callLog.settle();
  const filter = { skill, finished_by: range.to.toISOString() };
  const { calls, failures } = mergeHealth(await healthBy(context, [], { range, filter }));
  return { calls, failures, ...asTimestamps(range) };
}

/** Opens an incident for a skill that has started to fail, and closes it only when it is clearly over. */
export async function checkIncidents(context: IncidentContext): Promise<void> {
  const { db, now } = context;
  const [from, to] = [incidentWindowStart(now()), endAt(now())];
  const recent = await failuresBySkill(context, { from, to });
  const open = await db.incident.findMany();
  const asSystem = { ...context, actor: SYSTEM };

  for (const { skill, total, bad } of recent) {
    if (open.some((one) => one.skill === skill) || bad < OPEN_THRESHOLD.failures || bad < OPEN_THRESHOLD.rate * total)
      continue;
    // If the skill usually fails this often, this is not a new incident.
    const [usual] = await failuresBySkill(context, { from: addMs(from, -DAY_MS), to: from }, skill);
    if (
      usual &&
      usual.bad > CLOSE_THRESHOLD.rate * usual.total &&
      fisherExactP(usual, { total, bad }) > OPEN_THRESHOLD.chance
    )
      continue;
    const after = await figuresFor(context, skill, from);
    await change(asSystem, async ({ tx, at, record }) => {
      const { count } = await tx.incident.createMany({ data: { skill, since: at }, skipDuplicates: true });
      if (count) record('skill.failing', skill, { after });
    });
  }
  for (const { skill, since } of open) {
    const { total = 0, bad = 0 } = recent.find((one) => one.skill === skill) ?? {};
    const [lately] = await failuresBySkill(context, { from: startOfLast(CLOSE_THRESHOLD.quietMs, to), to }, skill);
    if (lately?.bad && !(total >= CLOSE_THRESHOLD.calls && bad < CLOSE_THRESHOLD.rate * total)) continue;
    await change(asSystem, async ({ tx, record }) => {
      const { count } = await tx.incident.deleteMany({ where: { skill } });
      if (count) record('skill.recovered', skill, { after: asTimestamps({ from: incidentWindowStart(since), to }) });
    });
  }
}

export async function listIncidents(
  { db, catalogue }: IncidentContext,
  { team }: { team?: string },
): Promise<Page<Incident>> {
  const where = { skill: { in: skillsOfTeam(catalogue, team) } };
  const incidents = (await db.incident.findMany({ where, orderBy: { since: 'desc' } })).map(({ skill, since }) => ({
    skill,
    since: since.toISOString(),
    // The range is open-ended, because the incident is not over.
    href: routes.traces({
      skill,
      source: 'production',
      outcome: 'failed',
      from: incidentWindowStart(since).toISOString(),
    }),
  }));
  return singlePage(incidents);
}
