import { SYSTEM } from '@/lib/core/actor';
import { groupBy, sumOf } from '@/lib/core/collections';
import { chanceOfRise, type Trials } from '@/lib/core/significance';
import { DAY_MS, MINUTE_MS, shifted } from '@/lib/core/time';
import { change } from '@/lib/features/audit';
import type { RegistryContext } from '@/lib/features/registry';
import { ceilTo, MINUTE, rollupsOf } from '@/lib/features/traces';
import { type Database, Prisma } from '@/lib/platform/db';
import type { Incident } from './schema';

const WINDOW_MS = 10 * MINUTE_MS;
const OPENS = { failures: 5, rate: 0.25, chance: 0.001 };
const CLOSES = { calls: 5, rate: 0.1, quietMs: 120 * MINUTE_MS };
/** The caller or an operator is the cause of these, not the skill. */
const NOT_ITS_FAULT = [
  'INVALID_PARAMS',
  'VALIDATE_FAILED',
  'RULE_DENIED',
  'SKILL_NOT_FOUND',
  'SKILL_DISABLED',
  'IDEMPOTENCY_CONFLICT',
  'RUNS_ELSEWHERE',
];

type Watching = Omit<RegistryContext, 'actor'>;

/** A version that has been withdrawn can do no more harm, so its calls do not count. */
async function faultsBetween(
  { db, catalogue }: Watching,
  from: Date,
  to: Date,
  skill?: string,
): Promise<(Trials & { skill: string })[]> {
  const rows = await db.$queryRaw<(Trials & { skill: string; version: string })[]>`
    SELECT skill, CASE source WHEN 'api' THEN version ELSE '' END AS version,
      sum(calls)::float8 AS total, sum(calls * (error_code <> '' OR fallback)::int)::float8 AS bad
    FROM ${rollupsOf({ from, to, skill, source: 'production', eachSkill: true })}
    WHERE source <> 'sample' AND error_code NOT IN (${Prisma.join(NOT_ITS_FAULT)}) GROUP BY 1, 2`;
  const serving = rows.filter((row) => {
    const { stable, rollout } = catalogue.skills.get(row.skill) ?? {};
    return ['', stable?.version, rollout?.candidate.version].includes(row.version);
  });
  return Array.from(
    groupBy(serving, (row) => row.skill),
    ([name, its]) => ({
      skill: name,
      total: sumOf(its.map(({ total }) => total)),
      bad: sumOf(its.map(({ bad }) => bad)),
    }),
  );
}

/** Opens an incident for a skill that has started to fail, and closes it only when it is clearly over. */
export async function checkIncidents(context: Watching): Promise<void> {
  const { db, now } = context;
  const to = new Date(ceilTo(now().getTime() + 1, MINUTE));
  const from = shifted(to, -WINDOW_MS);
  const recent = await faultsBetween(context, from, to);
  const open = (await db.incident.findMany()).map(({ skill }) => skill);
  const asSystem = { ...context, actor: SYSTEM };

  for (const { skill, total, bad } of recent) {
    if (open.includes(skill) || bad < OPENS.failures || bad < OPENS.rate * total) continue;
    // A skill that always fails this often has not started to.
    const [usual] = await faultsBetween(context, shifted(from, -DAY_MS), from, skill);
    if (usual && usual.bad > CLOSES.rate * usual.total && chanceOfRise(usual, { total, bad }) > OPENS.chance) continue;
    await change(asSystem, async ({ tx, at, record }) => {
      const { count } = await tx.incident.createMany({ data: { skill, since: at }, skipDuplicates: true });
      if (count) record('skill.failing', skill, { after: { calls: total, failures: bad } });
    });
  }
  for (const skill of open) {
    const { total = 0, bad = 0 } = recent.find((one) => one.skill === skill) ?? {};
    const [lately] = await faultsBetween(context, shifted(to, -CLOSES.quietMs), to, skill);
    if (lately?.bad && !(total >= CLOSES.calls && bad < CLOSES.rate * total)) continue;
    await change(asSystem, async ({ tx, record }) => {
      if ((await tx.incident.deleteMany({ where: { skill } })).count) record('skill.recovered', skill);
    });
  }
}

export async function listIncidents(db: Database): Promise<Incident[]> {
  return (await db.incident.findMany({ orderBy: { since: 'desc' } })).map(({ skill, since }) => ({
    skill,
    since: since.toISOString(),
  }));
}
