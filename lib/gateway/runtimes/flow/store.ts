import { setTimeout as sleep } from 'node:timers/promises';
import { requestContext } from '@/lib/domain/call/context';
import { handlesSensitive } from '@/lib/domain/skill/sensitive';
import type { SkillSource } from '@/lib/domain/skill/version';
import { type GatewayAccess, rootContext } from '@/lib/gateway/context';
import { readVersion } from '@/lib/gateway/versions';
import { retryForever } from '@/lib/platform/background-task';
import { type Database, Prisma, type Row, type Transaction } from '@/lib/platform/db';
import { deleteInChunks } from '@/lib/platform/db/delete-in-chunks';
import type { Encryption } from '@/lib/platform/encryption';
import { noteFailure, noteSuccess } from '@/lib/platform/failures';
import type { Enqueue, Jobs } from '@/lib/platform/jobs';
import { LIVE_SERVERS } from '@/lib/platform/lease';
import type { Revisions } from '@/lib/platform/revisions';
import { succeeds } from '@/lib/util/async';
import { databaseUnavailable } from '@/lib/util/reasons';
import { addMs, MINUTE_MS } from '@/lib/util/time';
import { FlowDriver, type PinnedVersions } from './driver';
import type { FlowStore } from './flow';
import { hasEnded, type StoredFlowRun } from './state';
import { columnsOf, decryptRun, runOf } from './stored-state';

/** For a job that could not reach the database. A step's own failures are counted in its run. */
const RETRIES = { limit: 5, firstDelaySeconds: 1 };
/** After this long, an idle run has lost its job. */
const LOST_JOB_MS = 2 * MINUTE_MS;
const ABANDONED_MS = 5000;
/** While a run cannot be saved, its caller waits this long, and is then told that it will be finished or undone. */
const CALLER_WAITS_MS = 3000;

/** This server no longer works on the run: it is stopping, or another has taken the run over. */
class OwnershipLost extends Error {}

export const removeEndedRuns = (db: Database, before: Date): Promise<void> =>
  deleteInChunks(db, 'flow_runs', Prisma.sql`status IN ('succeeded', 'failed') AND started_at < ${before}`);

/** Removes the answers of ended runs whose idempotency keys have expired, since they are stored unmasked. */
export async function deleteStoredOutcomes(db: Database, ids: string[]): Promise<void> {
  const rows = await db.flowRun.findMany({ where: { id: { in: ids }, status: { in: ['succeeded', 'failed'] } } });
  for (const run of rows.map(runOf)) {
    run.state.isReplayable = false;
    await db.flowRun.updateMany({ where: { id: run.id }, data: { state: columnsOf(run).state } });
  }
}

export async function loadPinnedVersions(db: Transaction, { skill, version, state }: StoredFlowRun) {
  const pins: PinnedVersions = new Map();
  for (const [name, number] of Object.entries(state.versions))
    pins.set(name, { skill: await readVersion(db, name, number), arm: null });
  return { flow: (await readVersion(db, skill, version)).definition, pins };
}

/** Keeps flow runs in Postgres. Only the server that a row names as owner works on the run. Later work goes to the job queue. */
export class PostgresFlowStore implements FlowStore {
  private enqueue?: Enqueue;
  /** The runs that this server is working on, each with the function that tells its caller to stop waiting. */
  private readonly active = new Map<string, (error: unknown) => void>();
  private isStopping = false;

  constructor(
    private readonly db: Database,
    private readonly revisions: Revisions,
    readonly owner: string,
    private readonly encryption: Encryption,
    private readonly skills: SkillSource,
  ) {}

  /** Throws if the run is encrypted, and this server's key is missing or wrong. */
  read(row: Row.FlowRun): StoredFlowRun {
    return decryptRun(row, this.encryption);
  }

  columnsOf(run: StoredFlowRun) {
    run.isSensitive ||= handlesSensitive(this.skills(), run.skill);
    return columnsOf(run, run.isSensitive ? this.encryption : undefined);
  }

  async serve(jobs: Jobs, gateway: GatewayAccess): Promise<void> {
    this.enqueue = await jobs.queue('continue-flow', RETRIES, (id) => this.resume(gateway, id));
  }

  async begin(run: StoredFlowRun): Promise<void> {
    if (this.revisions.isUnresponsive) throw databaseUnavailable();
    const { id, skill, version, traceId } = run;
    this.active.set(id, () => {});
    const data = { id, skill, version, traceId, owner: this.owner, startedAt: new Date(), ...this.columnsOf(run) };
    const storing = this.db.flowRun.create({ data, select: { id: true } }).then();
    await this.revisions.whileResponsive(storing).catch((error) => {
      // The row may still be stored, but the caller is told that nothing will run, so it must be deleted.
      void succeeds(storing)
        .then(() => retryForever('continue_flow', () => this.db.flowRun.deleteMany({ where: { id } })))
        .then(() => this.active.delete(id));
      throw error;
    });
  }

  /** Waits for the database however long it is down, since only this process knows how the last step ended. */
  async save(run: StoredFlowRun, more: Prisma.FlowRunUpdateManyMutationInput = {}): Promise<void> {
    const began = performance.now();
    const { count } = await retryForever('continue_flow', async () => {
      // Steps that the stop itself cuts off have not failed, and are left for the next server.
      if (this.isStopping) return { count: 0 };
      const where = { id: run.id, owner: this.owner, idle: false };
      const saving = this.db.flowRun.updateMany({ where, data: { ...this.columnsOf(run), ...more } }).then();
      return this.revisions.whileResponsive(saving).catch((error) => {
        if (this.revisions.isUnresponsive || performance.now() - began > CALLER_WAITS_MS)
          this.active.get(run.id)?.(error);
        // The next try waits for this one, which could otherwise land after it.
        return saving;
      });
    });
    if (!count) throw new OwnershipLost();
  }

  workOn(run: StoredFlowRun, work: () => Promise<void>): Promise<void> {
    const { id, state } = run;
    const isOver = (): boolean => hasEnded(state) || Boolean(state.stuck);
    return new Promise((resolve, reject) => {
      this.active.set(id, reject);
      void work()
        .then(() => this.save(run, isOver() ? { owner: null } : { idle: true }))
        .then(resolve, (error) => {
          if (!(error instanceof OwnershipLost)) noteFailure('continue_flow', error, run.skill, run.traceId);
          reject(error);
        })
        .finally(() => {
          this.active.delete(id);
          if (!isOver()) this.scheduleResume(id, state.tries && 2 ** (state.tries - 1));
        });
    });
  }

  scheduleResume(id: string, afterSeconds: number): void {
    void retryForever('continue_flow', async () => this.isStopping || this.enqueue?.(id, { afterSeconds }));
  }

  /** Queues the runs that nobody works on: their server has died, their job has been lost, or an error ended the work. */
  async adoptOrphans(): Promise<void> {
    const now = new Date();
    const orphans = await this.db.$queryRaw<{ id: string }[]>`
      UPDATE flow_runs SET owner = ${this.owner}, idle = true, updated_at = ${now}
      WHERE owner IS NOT NULL AND id <> ALL (${[...this.active.keys()]}::uuid[]) AND (owner NOT IN ${LIVE_SERVERS}
        OR (idle AND updated_at < ${addMs(now, -LOST_JOB_MS)})
        OR (NOT idle AND owner = ${this.owner} AND updated_at < ${addMs(now, -ABANDONED_MS)})) RETURNING id`;
    for (const { id } of orphans) this.scheduleResume(id, 0);
  }

  async stop(): Promise<void> {
    for (const deadline = performance.now() + 5000; this.active.size && performance.now() < deadline; ) await sleep(20);
    this.isStopping = true;
  }

  private async resume(gateway: GatewayAccess, id: string): Promise<void> {
    if (this.active.has(id)) return;
    this.active.set(id, () => {});
    const [row] = await this.db.flowRun
      .updateManyAndReturn({
        where: { id, idle: true, owner: { not: null } },
        data: { owner: this.owner, idle: false, updatedAt: new Date() },
      })
      .finally(() => this.active.delete(id));
    if (!row) return;
    let run: StoredFlowRun;
    try {
      run = this.read(row);
    } catch (error) {
      // Its state is left as it is. It is queued again as an abandoned run, until a server can read it.
      return noteFailure('continue_flow', error, row.skill, row.traceId);
    }
    const { subject, user, caller } = run.state;
    // It is not awaited: one slow run must not hold up the queue, and if this server dies the run is an orphan.
    this.workOn(run, async () => {
      const { flow, pins } = await loadPinnedVersions(this.db, run);
      noteSuccess('continue_flow', run.skill);
      const continues = { spanId: id, definitions: [flow, ...[...pins.values()].map(({ skill }) => skill.definition)] };
      const fields = { skill: run.skill, trace_id: run.traceId, subject, user };
      const request = { ...requestContext(caller, fields), spans: [], answered: true, continues };
      const context = { ...rootContext(gateway, request, fields), id };
      const driver = new FlowDriver(context, flow, run, pins, () => this.save(run));
      await (run.state.phase === 'sending' ? driver.finish('after_commit') : driver.advance());
    }).catch(() => {});
  }
}
