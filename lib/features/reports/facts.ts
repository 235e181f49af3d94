import { LRUCache } from 'lru-cache';
import { groupBy } from '@/lib/core/collections';
import type { Week } from '@/lib/core/weeks';
import { resultSchema } from '@/lib/features/evals/schema';
import { addCounts, type Health, healthBy, isRealSkill, mergeHealth } from '@/lib/features/traces';
import { type Database, Prisma } from '@/lib/platform/db';

/** All that is known of one subject in one week. */
export interface Facts {
  health: Health;
  /** By measure, such as `hinted`; and by measure and the other skill concerned, as `lost\tquery_order`. */
  counts: Record<string, number>;
}

export interface WeekFacts {
  week: Week;
  skills: Map<string, Facts>;
}

export function mergeFacts(parts: Facts[]): Facts {
  return {
    health: mergeHealth(parts.map(({ health }) => health)),
    counts: addCounts(parts.map(({ counts }) => counts)),
  };
}

export const NO_FACTS = mergeFacts([]);

/** The other skills of a measure, with their counts. */
export function othersOf({ counts }: Facts, measure: string): Record<string, number> {
  return Object.fromEntries(
    Object.entries(counts).flatMap(([key, count]) =>
      key.startsWith(`${measure}\t`) ? [[key.slice(measure.length + 1), count]] : [],
    ),
  );
}

type Count = { skill: string; measure: string; other: string; count: number };

async function evalCounts(db: Database, { from, to }: Week): Promise<Count[]> {
  const run = await db.evalRun.findFirst({
    where: { scored: 'retrieval', startedAt: { gte: from, lt: to }, result: { not: Prisma.DbNull } },
    orderBy: { startedAt: 'desc' },
  });
  const { skills = [], misses = [] } = run ? resultSchema.parse(run.result) : {};
  return [
    ...skills
      .filter(({ cases }) => cases)
      .map(({ name, cases }) => ({ skill: name, measure: 'cases', other: '', count: cases })),
    ...misses.flatMap(({ expect_skill, chosen }) =>
      skills.some(({ name }) => name === expect_skill)
        ? { skill: expect_skill ?? '', measure: 'missed', other: chosen ?? '', count: 1 }
        : [],
    ),
  ];
}

/** A week's rollups are only ever added to or purged of samples, so their totals say whether they have changed. */
const known = new LRUCache<string, (Health & { skill: string })[]>({ max: 16 });

async function healthOf(db: Database, { from, to }: Week): Promise<(Health & { skill: string })[]> {
  const key = JSON.stringify([from, await healthBy(db, [], { from, to })]);
  const health =
    known.get(key) ?? (await healthBy(db, ['skill'], { from, to }, { withBins: true })).filter(isRealSkill);
  known.set(key, health);
  return health;
}

export async function factsOf(db: Database, week: Week): Promise<WeekFacts> {
  const [health, fromEvals, counted] = await Promise.all([
    healthOf(db, week),
    evalCounts(db, week),
    db.$queryRaw<
      Count[]
    >`SELECT skill, measure, other, sum(count)::float8 AS count FROM day_counts WHERE day >= ${week.from} AND day < ${week.to} GROUP BY 1, 2, 3 ORDER BY 1, 2, 3`,
  ]);
  const skills = new Map<string, Facts>(health.map((one) => [one.skill, { health: one, counts: {} }]));
  for (const [skill, rows] of groupBy([...counted, ...fromEvals], ({ skill }) => skill)) {
    const counts = addCounts(
      rows.map(({ measure, other, count }) => ({
        [measure]: count,
        ...(other && { [`${measure}\t${other}`]: count }),
      })),
    );
    skills.set(skill, { ...(skills.get(skill) ?? NO_FACTS), counts });
  }
  return { week, skills };
}
