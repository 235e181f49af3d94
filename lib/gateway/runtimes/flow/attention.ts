import { failed } from '@/lib/domain/call/outcome';
import { readVersion } from '@/lib/gateway/versions';
import { change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import type { Database, Row } from '@/lib/platform/db';
import { requireForSkills } from '@/lib/platform/teams';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { type Page, type PageQuery, pageById } from '@/lib/util/pagination';
import { finishStep } from './driver';
import type { FlowRun, RunStatus, Settlement } from './schema';
import { type StepState, startUndo } from './state';
import { loadPinnedVersions, type PostgresFlowStore } from './store';
import { runOf } from './stored-state';

/** A run as the API shows it. Its values are left out, because only the trace masks them. */
async function toFlowRun(db: Database, row: Row.FlowRun): Promise<FlowRun> {
  const { traceId, state, ...names } = runOf(row);
  const { steps } = (await readVersion(db, row.skill, row.version)).definition;
  return {
    ...names,
    trace_id: traceId,
    status: row.status as RunStatus,
    started_at: row.startedAt.toISOString(),
    steps: state.steps.map(({ status, span_id, error_code }, index) => ({
      id: steps[index]?.id ?? '',
      status,
      span_id,
      error_code,
    })),
    stuck: state.stuck ?? null,
  };
}

export async function getFlowRun({ db }: ActorContext, { id }: { id: string }): Promise<FlowRun> {
  const row = await db.flowRun.findUnique({ where: { id } });
  if (!row) throw new Refusal('not_found', msg('call.no_such_run'));
  return toFlowRun(db, row);
}

export async function listFlowRuns(
  { db }: ActorContext,
  { skill, status, ...page }: PageQuery & { skill?: string; status?: RunStatus },
): Promise<Page<FlowRun>> {
  const { items: rows, next_cursor } = await pageById(page, (window) =>
    db.flowRun.findMany({ where: { skill, status }, orderBy: [{ startedAt: 'desc' }, { id: 'asc' }], ...window }),
  );
  return { items: await Promise.all(rows.map((row) => toFlowRun(db, row))), next_cursor };
}

/**
 * Lets a stuck run go on. With no `happened`, the step runs again. Otherwise a step counts as done or as failed, and an
 * undo or an `after_commit` step as done by hand or as given up.
 */
export async function resolveStuckRun(
  context: ActorContext & { flowStore: PostgresFlowStore },
  { id, happened, data, reason }: Partial<Settlement> & { id: string },
): Promise<void> {
  await change(context, async (work) => {
    const { tx, record } = work;
    const row = await tx.flowRun.findFirst({ where: { id, status: 'attention' } });
    if (!row) throw new Refusal('conflict', msg('call.run_needs_nothing'));
    await requireForSkills(work, 'operate', { name: row.skill });
    const run = context.flowStore.read(row);
    const { state } = run;
    const { step = '', on } = state.stuck ?? {};
    const { flow, pins } = await loadPinnedVersions(tx, run);
    const index = flow.steps.findIndex((one) => one.id === step);
    const progress = state.steps[index] as StepState;
    if (happened === undefined) progress.status = on === 'step' ? 'waiting' : on === 'undo' ? 'done' : 'queued';
    else if (on === 'undo') progress.status = happened ? 'undone' : 'left';
    else if (on === 'step' && happened) finishStep(flow, run, pins, index, data ?? null);
    else progress.status = happened ? 'done' : 'failed';
    if (on === 'step' && happened === false)
      startUndo(
        state,
        failed('EXECUTION_FAILED', 'An operator found that it had not happened.'),
        `Step ${step} failed`,
      );
    // A retried step may already have made its change, so the deadline must not skip it.
    Object.assign(state, { stuck: null, tries: 0 }, happened === undefined && on === 'step' && { deadline: null });
    const columns = context.flowStore.columnsOf(run);
    await tx.flowRun.update({ where: { id }, data: { ...columns, owner: context.flowStore.owner, idle: true } });
    record(happened === undefined ? 'skill.retried' : 'skill.settled', run.skill, {
      after: { run_id: id, step, on, happened, reason },
    });
  });
  context.flowStore.scheduleResume(id, 0);
}
