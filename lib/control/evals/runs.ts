import type { RegistryContext } from '@/lib/control/registry';
import { chooserFor } from '@/lib/control/test-agent';
import { authorizeByName } from '@/lib/domain/access/authorize';
import { countsAgainst, RATE_NAMES } from '@/lib/domain/evals/rates';
import {
  type EvalRun,
  type FailedCase,
  ratesSchema,
  resultSchema,
  type ScoringMethod,
  storedResultSchema,
} from '@/lib/domain/evals/schema';
import { BackgroundTask } from '@/lib/platform/background-task';
import { Prisma } from '@/lib/platform/db';
import { withFailureNoted } from '@/lib/platform/failures';
import { causeOf } from '@/lib/platform/log';
import { withTimeout } from '@/lib/util/async';
import { Refusal } from '@/lib/util/errors';
import { newId } from '@/lib/util/ids';
import { msg } from '@/lib/util/message';
import { type Page, type PageQuery, pageById } from '@/lib/util/pagination';
import { restoreFrom, toStored } from '@/lib/util/stored-messages';
import { addMs, HOUR_MS } from '@/lib/util/time';
import { allCases } from './cases';
import { compareRuns } from './compare';
import type { EvalContext } from './context';
import { scoreCases } from './score';

const ANSWER_WAIT_MS = 10_000;
const orderBy = { startedAt: 'desc' } as const;
const PROGRESS_MS = 10_000;

/**
 * Runs every case, or the first `limit`. Cases are ordered by a hash, so those are a fair sample that stays the same.
 * A long run goes on after this has answered.
 */
export async function startRun(
  context: EvalContext,
  { scored, limit }: { scored: ScoringMethod; limit?: number },
): Promise<EvalRun> {
  const { db, router, catalogue, settings, actor, now } = context;
  const choose = scored === 'model' ? chooserFor(settings) : undefined;
  const cases = (await allCases(db)).slice(0, limit);
  if (!cases.length) throw new Refusal('conflict', msg('evals.no_cases'));
  const id = newId('run');
  await db.evalRun.create({ data: { id, scored, startedAt: now(), startedBy: actor.name, progressAt: now() } });
  const save = async (data: Prisma.EvalRunUpdateInput): Promise<void> =>
    void (await db.evalRun.updateMany({ where: { id }, data }));
  const progress = new BackgroundTask('run_evals', () => save({ progressAt: now() }));
  progress.every(PROGRESS_MS);
  const finished = withFailureNoted(
    'run_evals',
    async () => {
      const { result, outcomes } = await scoreCases(router, catalogue.skills, cases, choose);
      await save({ result: { ...result, outcomes } as Prisma.InputJsonObject, messages: toStored([result.degraded]) });
    },
    scored,
  )
    .catch((error) => save({ error: causeOf(error), messages: toStored([error]) }))
    // If the database is down too, the run's missing progress marks it as failed.
    .catch(() => {})
    .finally(() => progress.stop());
  await withTimeout(ANSWER_WAIT_MS, finished);
  return getRun(context, { id });
}

/** Daily, so that each week's report has a run from near its end. */
export async function runOnSchedule(context: EvalContext): Promise<void> {
  const { db, actor, now, settings } = context;
  const recent = await db.evalRun.count({
    where: { startedBy: actor.name, startedAt: { gt: addMs(now(), -23.5 * HOUR_MS) } },
  });
  if (recent || !(await db.evalCase.count())) return;
  // The model's run comes first, so that the latest run is the one that has every case.
  if (settings.chat && settings.evalModelCalls)
    await startRun(context, { scored: 'model', limit: settings.evalModelCalls });
  await startRun(context, { scored: 'retrieval' });
}

export async function listRuns(context: RegistryContext, page: PageQuery): Promise<Page<EvalRun>> {
  const ids = await pageById(page, (window) =>
    context.db.evalRun.findMany({ select: { id: true }, orderBy, ...window }),
  );
  return { ...ids, items: await Promise.all(ids.items.map((run) => getRun(context, run))) };
}

export async function getRun({ db, now, actor, catalogue }: RegistryContext, { id }: { id: string }): Promise<EvalRun> {
  const row = await db.evalRun.findUnique({ where: { id } });
  if (!row) throw new Refusal('not_found', msg('call.no_such_run'));
  const stored = storedResultSchema.nullable().parse(row.result);
  const restore = restoreFrom(row.messages);
  const mayRead = authorizeByName(actor, 'read_payloads', catalogue.skills);
  const readable = <Case extends FailedCase>(cases: Case[] = []): Case[] =>
    cases.filter(({ expect_skill }) => mayRead(expect_skill));
  const result = stored && {
    ...resultSchema.parse(stored),
    misses: readable(stored.misses),
    degraded: stored.degraded && restore(String(stored.degraded)),
  };
  const isSilent = now().getTime() - row.progressAt.getTime() > 6 * PROGRESS_MS;
  const error = (row.error && restore(row.error)) ?? (!result && isSilent ? msg('evals.server_stopped') : null);
  const before = await db.evalRun.findFirst({
    where: { scored: row.scored, startedAt: { lt: row.startedAt }, result: { not: Prisma.DbNull } },
    orderBy,
  });
  const earlier = before && storedResultSchema.parse(before.result);
  const missed = new Set(earlier?.misses.map(({ query }) => query));
  const newly_missed = result?.misses.map(({ query }) => query).filter((query) => !missed.has(query)) ?? [];
  const compared = earlier?.outcomes && stored?.outcomes ? compareRuns(earlier.outcomes, stored.outcomes) : null;
  const own = new Set([...readable(earlier?.outcomes), ...readable(stored?.outcomes)].map(({ query }) => query));
  const ownOf = (field: 'added' | 'removed' | 'relabelled'): string[] =>
    compared?.[field].filter((query) => own.has(query)) ?? [];
  const comparison = compared && {
    ...compared,
    added: ownOf('added'),
    removed: ownOf('removed'),
    relabelled: ownOf('relabelled'),
  };
  return {
    id: row.id,
    started_at: row.startedAt.toISOString(),
    started_by: row.startedBy,
    status: result ? 'done' : error ? 'failed' : 'running',
    error,
    result,
    partly_right: readable(stored?.outcomes).filter(
      (outcome) => !countsAgainst('accuracy', outcome) && RATE_NAMES.some((rate) => countsAgainst(rate, outcome)),
    ),
    previous: before && { ...ratesSchema.parse(earlier), id: before.id, newly_missed, comparison },
  };
}
