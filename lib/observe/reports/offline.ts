import { z } from 'zod';
import { type EvalResult, storedResultSchema } from '@/lib/domain/evals/schema';
import { scenarioResultSchema, totalsOf } from '@/lib/domain/scenarios/schema';
import { type Database, Prisma } from '@/lib/platform/db';
import { sumOf } from '@/lib/util/collections';
import type { Week } from '@/lib/util/weeks';
import { LIVE_DIMENSIONS, type OfflineFigure, type ReportRow } from './schema';

type OfflineValues = Record<OfflineFigure['figure'], { value: number | null; count: number }>;

const shareOf = (right: number, count: number) => ({ value: count ? right / count : null, count });

/** With `skills`, only the cases that expect one of them count. */
function accuracyOf(run: EvalResult | null | undefined, skills?: Set<string>): OfflineValues['selection'] {
  if (!run || !skills) return { value: run?.accuracy ?? null, count: run?.cases ?? 0 };
  const own = run.skills.filter(({ name }) => skills.has(name));
  return shareOf(sumOf(own.map(({ right }) => right)), sumOf(own.map(({ cases }) => cases)));
}

/** The figures of a week's last runs. */
async function valuesOf(db: Database, { from, to }: Week, skills?: Set<string>): Promise<OfflineValues> {
  const [startedAt, orderBy] = [{ gte: from, lt: to }, { startedAt: 'desc' } as const];
  const [retrieval, model] = await Promise.all(
    ['retrieval', 'model'].map(async (scored) => {
      const run = await db.evalRun.findFirst({ where: { scored, startedAt, result: { not: Prisma.DbNull } }, orderBy });
      return run && storedResultSchema.parse(run.result);
    }),
  );
  const run = await db.scenarioRun.findFirst({ where: { startedAt }, orderBy, select: { results: true } });
  const isIncluded = (skill: string | null): boolean => skills?.has(skill ?? '') ?? true;
  const results = z.array(scenarioResultSchema).parse(run?.results ?? []);
  const { execution, completion, passed, failed } = totalsOf(results.filter(({ skill }) => isIncluded(skill)));
  const withParams =
    model?.outcomes?.filter((one) => one.params_right !== undefined && isIncluded(one.expect_skill)) ?? [];
  return {
    selection: accuracyOf(retrieval, skills),
    model_selection: accuracyOf(model, skills),
    model_parameters: skills
      ? shareOf(withParams.filter(({ params_right }) => params_right).length, withParams.length)
      : { value: model?.params_accuracy ?? null, count: withParams.length },
    execution: { value: execution, count: passed + failed },
    completion: { value: completion, count: passed + failed },
  };
}

/** The offline figures of two weeks, each beside its live figure. The model's are left out if neither week has them. */
export async function offlineFigures(
  db: Database,
  weeks: [last: Week, current: Week],
  rows: ReportRow[],
  skills?: Set<string>,
): Promise<OfflineFigure[]> {
  const [last, current] = await Promise.all([valuesOf(db, weeks[0], skills), valuesOf(db, weeks[1], skills)]);
  return (Object.keys(LIVE_DIMENSIONS) as OfflineFigure['figure'][]).flatMap((figure) => {
    const offline = { last_week: last[figure].value, this_week: current[figure].value, count: current[figure].count };
    if (figure.startsWith('model_') && offline.last_week === null && offline.this_week === null) return [];
    const row = rows.find(({ level, dimension }) => level === 'all' && dimension === LIVE_DIMENSIONS[figure]);
    const live = { last_week: row?.last_week ?? null, this_week: row?.this_week ?? null, count: row?.calls ?? 0 };
    return { figure, offline, live };
  });
}
