import { z } from 'zod';
import { storedResultSchema } from '@/lib/domain/evals/schema';
import { scenarioResultSchema, totalsOf } from '@/lib/domain/scenarios/schema';
import { type Database, Prisma } from '@/lib/platform/db';
import type { Week } from '@/lib/util/weeks';
import { LIVE_DIMENSIONS, type OfflineFigure, type ReportRow } from './schema';

type OfflineValues = Record<OfflineFigure['figure'], { value: number | null; count: number }>;

/** The figures of a week's last runs. */
async function valuesOf(db: Database, { from, to }: Week): Promise<OfflineValues> {
  const [startedAt, orderBy] = [{ gte: from, lt: to }, { startedAt: 'desc' } as const];
  const [retrieval, model] = await Promise.all(
    ['retrieval', 'model'].map(async (scored) => {
      const run = await db.evalRun.findFirst({ where: { scored, startedAt, result: { not: Prisma.DbNull } }, orderBy });
      return run && storedResultSchema.parse(run.result);
    }),
  );
  const run = await db.scenarioRun.findFirst({ where: { startedAt }, orderBy, select: { results: true } });
  const { execution, completion, passed, failed } = totalsOf(z.array(scenarioResultSchema).parse(run?.results ?? []));
  const withParams = model?.outcomes?.filter(({ params_right }) => params_right !== undefined) ?? [];
  return {
    selection: { value: retrieval?.accuracy ?? null, count: retrieval?.cases ?? 0 },
    model_selection: { value: model?.accuracy ?? null, count: model?.cases ?? 0 },
    model_parameters: { value: model?.params_accuracy ?? null, count: withParams.length },
    execution: { value: execution, count: passed + failed },
    completion: { value: completion, count: passed + failed },
  };
}

/** The offline figures of two weeks, each beside its live figure. The model's are left out if neither week has them. */
export async function offlineFigures(
  db: Database,
  weeks: [last: Week, current: Week],
  rows: ReportRow[],
): Promise<OfflineFigure[]> {
  const [last, current] = await Promise.all([valuesOf(db, weeks[0]), valuesOf(db, weeks[1])]);
  return (Object.keys(LIVE_DIMENSIONS) as OfflineFigure['figure'][]).flatMap((figure) => {
    const offline = { last_week: last[figure].value, this_week: current[figure].value, count: current[figure].count };
    if (figure.startsWith('model_') && offline.last_week === null && offline.this_week === null) return [];
    const row = rows.find(({ level, dimension }) => level === 'all' && dimension === LIVE_DIMENSIONS[figure]);
    const live = { last_week: row?.last_week ?? null, this_week: row?.this_week ?? null, count: row?.calls ?? 0 };
    return { figure, offline, live };
  });
}
