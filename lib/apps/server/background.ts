import type { Services } from '@/lib/api/services';
import { LogProgressReporter } from '@/lib/control/changes/rollouts';
import type { Task } from '@/lib/domain/tasks';
import type { RunnerPool } from '@/lib/gateway/runtimes/process';
import { BackgroundTask } from '@/lib/platform/background-task';
import type { Jobs } from '@/lib/platform/jobs';
import { RENEW_MS } from '@/lib/platform/lease';
import { checkKeyIsKnown, requireInstallKey } from '@/lib/platform/secret-key';
import { withTimeout } from '@/lib/util/async';
import { addMs, DAY_MS, HOUR_MS } from '@/lib/util/time';
import { runsCalls, type ServerProcess } from './roles';

/** Registers work to do when the server stops. */
export type Defer = (cleanUp: () => unknown) => void;

export const STOP_WAIT_MS = 3000;

export interface Background {
  repeat(name: Task, ms: number, work: () => Promise<void>): BackgroundTask;
  jobs: Jobs;
  logProgress: LogProgressReporter;
  /** Adds work that runs once a second while any call waits for a person. */
  onApprovalRequests(work: () => Promise<void>): void;
}

/** Starts the timers that every process needs, whatever its role. */
export async function startBackground(
  services: Services & { pool: RunnerPool },
  jobs: Jobs,
  self: ServerProcess,
  defer: Defer,
): Promise<Background> {
  const { now, settings, catalogue, callLog, keyring, lease, flowStore, idempotencyStore, gateway, pool } = services;
  const { db, encryption, approvalStore, approvalRunner } = services;
  const tasks: BackgroundTask[] = [];
  function repeat(name: Task, ms: number, work: () => Promise<void>): BackgroundTask {
    const task = new BackgroundTask(name, work);
    task.every(ms);
    tasks.push(task);
    return task;
  }
  defer(() => withTimeout(STOP_WAIT_MS, Promise.all(tasks.map((task) => task.stop()))));
  if (runsCalls(self)) {
    await flowStore.serve(jobs, gateway);
    defer(() => flowStore.stop());
    await approvalRunner.serve(jobs, gateway);
    defer(() => approvalRunner.stop());
  }
  const forRequests: (() => Promise<void>)[] = [];
  await repeat('run_approvals', 1000, async () => {
    await approvalStore.refresh();
    if (approvalStore.hasRequests) for (const work of forRequests) await work();
  }).run();
  // After an outage every lease has expired, so other servers get time to renew before their work is taken over.
  let lastRenewal = performance.now();
  let trustedFrom = 0;
  repeat('renew_lease', RENEW_MS, async () => {
    await lease.renew(gateway.breakers.listOpen());
    if (performance.now() - lastRenewal > 5 * RENEW_MS) trustedFrom = performance.now() + 5 * RENEW_MS;
    lastRenewal = performance.now();
    if (lastRenewal < trustedFrom || !runsCalls(self)) return;
    await idempotencyStore.settleOrphans();
    await flowStore.adoptOrphans();
    if (approvalStore.hasRequests) await approvalRunner.adoptOrphans();
  });
  const logProgress = new LogProgressReporter(services);
  // A worker needs no timer for this, because its guard reports the log's progress before each check.
  if (!self.worker) repeat('guard_rollouts', 1000, async () => void (await logProgress.report()));
  const keyUse = repeat('save_key_use', 60_000, () => keyring.saveUse());
  defer(() => keyUse.run());
  await repeat('check_secret_key', 2000, async () => {
    requireInstallKey(encryption);
    if (!self.worker && !encryption.encryptsShared) await checkKeyIsKnown(db, encryption);
  }).run();
  repeat('load_version', 5000, async () => catalogue.checkReadable());
  // The data folder is this server's own, so its clean-up is not a job of the shared queue.
  void repeat('clean_up', HOUR_MS, async () => {
    if (self.isFirst) await pool.cleanUp();
    await callLog.refused.removeBefore(addMs(now(), -settings.retentionDays * DAY_MS));
    await callLog.eraseRefused();
  }).run();
  return { repeat, jobs, logProgress, onApprovalRequests: (work) => void forRequests.push(work) };
}
