import { databaseAway } from '@/lib/core/errors';
import { MINUTE_MS, shifted } from '@/lib/core/time';
import type { Engine } from '@/lib/features/executor';
import { findVersion, versionOf } from '@/lib/features/registry';
import type { Database, Prisma, Row, Transaction } from '@/lib/platform/db';
import type { Enqueue, Jobs } from '@/lib/platform/jobs';
import { LIVING } from '@/lib/platform/lease';
import { atMost, persistently } from '@/lib/platform/repeating';
import type { Revisions } from '@/lib/platform/revisions';
import { Driver, type Pins } from './driver';
import type { Journal } from './start';
import { hasEnded, type Run, type RunState, statusOf } from './state';

/** For a job that could not reach the database. A step's own failures are counted in its run. */
const RETRIES = { limit: 5, firstDelaySeconds: 1 };
const FORGOTTEN_MS = 2 * MINUTE_MS;

export const runOf = ({ id, skill, version, traceId, state }: Row.FlowRun): Run => ({
  id,
  skill,
  version,
  traceId,
  state: state as unknown as RunState,
});

/** A run that has ended keeps its steps' statuses and its answer, and none of the values that it moved. */
export function columnsOf({ state }: Run) {
  const steps = state.steps.map(({ status, span_id, error_code }) => ({ status, span_id, error_code }));
  const kept = hasEnded(state) ? { ...state, steps, input: {}, values: {} } : state;
  return {
    status: statusOf(state),
    state: JSON.parse(JSON.stringify(kept)) as Prisma.InputJsonObject,
    updatedAt: new Date(),
  };
}

export async function versionsOf(db: Transaction, { skill, version, state }: Run) {
  const pins: Pins = new Map();
  for (const [name, number] of Object.entries(state.versions))
    pins.set(name, { skill: versionOf(await findVersion(db, name, number)), arm: null });
  return { flow: versionOf(await findVersion(db, skill, version)).definition, pins };
}

/** Runs in Postgres. A server works on a run only while the row names it, and all later work is a job of the queue. */
export class StoredJournal implements Journal {
  private enqueue?: Enqueue;
  private readonly held = new Set<Promise<unknown>>();
  private isStopping = false;

  constructor(
    private readonly db: Database,
    private readonly revisions: Revisions,
    readonly owner: string,
  ) {}

  async serve(jobs: Jobs, engine: Engine): Promise<void> {
    this.enqueue = await jobs.queue('continue-flow', RETRIES, (id) => this.resume(engine, id));
  }

  async begin(run: Run): Promise<void> {
    if (this.revisions.isSilent) throw databaseAway();
    const { id, skill, version, traceId } = run;
    await this.db.flowRun.create({
      data: { id, skill, version, traceId, owner: this.owner, startedAt: new Date(), ...columnsOf(run) },
      select: { id: true },
    });
  }

  async save(run: Run, more: Prisma.FlowRunUpdateManyMutationInput = {}): Promise<void> {
    // Steps that the stop itself cuts off have not failed, and are left for the next server.
    if (this.isStopping) throw new Error('The server is stopping.');
    const { count } = await this.db.flowRun.updateMany({
      where: { id: run.id, owner: this.owner, idle: false },
      data: { ...columnsOf(run), ...more },
    });
    if (!count) throw new Error('Another server has taken the run over.');
  }

  async hold(run: Run, work: () => Promise<void>): Promise<void> {
    const { id, state } = run;
    const isOver = (): boolean => hasEnded(state) || Boolean(state.stuck);
    const working = work().then(() => this.save(run, isOver() ? { owner: null } : { idle: true }));
    this.held.add(working);
    try {
      await working.finally(() => this.held.delete(working));
    } catch (error) {
      if (!this.isStopping)
        void persistently(() =>
          this.db.flowRun.updateMany({ where: { id, owner: this.owner }, data: { idle: true } }),
        ).then(() => this.later(id, 1));
      throw error;
    }
    if (!isOver()) this.later(id, state.tries && 2 ** (state.tries - 1));
  }

  later(id: string, afterSeconds: number): void {
    void persistently(async () => this.isStopping || this.enqueue?.(id, { afterSeconds }));
  }

  /** Queues the runs of servers that have died, and any whose job has been lost. */
  async adoptOrphans(): Promise<void> {
    const orphans = await this.db.$queryRaw<{ id: string }[]>`
      UPDATE flow_runs SET owner = ${this.owner}, idle = true, updated_at = ${new Date()}
      WHERE owner IS NOT NULL AND (owner NOT IN ${LIVING} OR (idle AND updated_at < ${shifted(new Date(), -FORGOTTEN_MS)})) RETURNING id`;
    for (const { id } of orphans) this.later(id, 0);
  }

  async stop(): Promise<void> {
    await atMost(5000, Promise.allSettled(this.held));
    this.isStopping = true;
  }

  private async resume(engine: Engine, id: string): Promise<void> {
    const [row] = await this.db.flowRun.updateManyAndReturn({
      where: { id, idle: true, owner: { not: null } },
      data: { owner: this.owner, idle: false },
    });
    if (!row) return;
    const run = runOf(row);
    const { subject, caller } = run.state;
    // It is not awaited: one slow run must not hold up the queue, and if this server dies the run is an orphan.
    this.hold(run, async () => {
      const { flow, pins } = await versionsOf(this.db, run);
      const tree = { traceId: run.traceId, subject, caller, dryRun: false, spans: [], answered: true };
      const driver = new Driver(
        engine,
        flow,
        run,
        pins,
        { tree, parentId: id, depth: 1, deadline: Number.POSITIVE_INFINITY, shared: {} },
        () => this.save(run),
      );
      await (run.state.phase === 'sending' ? driver.finish('after_commit') : driver.advance());
    }).catch(() => {});
  }
}
