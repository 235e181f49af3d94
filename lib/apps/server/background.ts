import type { Services } from '@/lib/api/services';
import { alertExpiringKeys } from '@/lib/control/access';
import { alertOfNewRequests } from '@/lib/control/approvals';
import { tellAffectedTeams } from '@/lib/control/changes/reviews';
import { RolloutMonitor } from '@/lib/control/changes/rollouts';
import { runOnSchedule } from '@/lib/control/evals';
import { runScenariosOnSchedule } from '@/lib/control/scenarios';
import { checkUpstreams } from '@/lib/control/sources/mcp';
import { SYSTEM } from '@/lib/domain/access/actor';
import type { Task } from '@/lib/domain/tasks';
import type { RunnerPool } from '@/lib/gateway/runtimes/process';
import { AlertSender, dispatchAlerts } from '@/lib/observe/alerts';
import { checkIncidents } from '@/lib/observe/health';
import { issueDueReports } from '@/lib/observe/reports';
import { updateAllDayCounts } from '@/lib/observe/traces';
import { BackgroundTask } from '@/lib/platform/background-task';
import { withFailureNoted } from '@/lib/platform/failures';
import type { Jobs } from '@/lib/platform/jobs';
import { RENEW_MS } from '@/lib/platform/lease';
import { requireInstallKey } from '@/lib/platform/secret-key';
import { withTimeout } from '@/lib/util/async';
import { addMs, DAY_MS, HOUR_MS } from '@/lib/util/time';
import { cleanUp } from './clean-up';
import { storedDataEncrypter } from './encrypt-stored';

/** Registers work to do when the server stops. */
export type Defer = (cleanUp: () => unknown) => void;

const STOP_WAIT_MS = 3000;

/** Starts the server's timers and scheduled jobs. */
export async function startBackground(
  services: Services & { pool: RunnerPool },
  jobs: Jobs,
  baseUrl: string,
  defer: Defer,
): Promise<void> {
  const { now, settings, catalogue, callLog, keyring, lease, flowStore, idempotencyStore, gateway, pool } = services;
  const tasks: BackgroundTask[] = [];
  function repeat(name: Task, ms: number, work: () => Promise<void>): BackgroundTask {
    const task = new BackgroundTask(name, work);
    task.every(ms);
    tasks.push(task);
    return task;
  }
  defer(() => withTimeout(STOP_WAIT_MS, Promise.all(tasks.map((task) => task.stop()))));
  await flowStore.serve(jobs, gateway);
  defer(() => flowStore.stop());
  const { approvalStore, approvalRunner } = services;
  await approvalRunner.serve(jobs, gateway);
  defer(() => approvalRunner.stop());
  await repeat('run_approvals', 1000, async () => {
    await approvalStore.refresh();
    if (approvalStore.hasRequests) await alertOfNewRequests({ ...services, baseUrl });
  }).run();
  // After an outage every lease has expired, so other servers get time to renew before their work is taken over.
  let lastRenewal = performance.now();
  let trustedFrom = 0;
  repeat('renew_lease', RENEW_MS, async () => {
    await lease.renew(gateway.breakers.listOpen());
    if (performance.now() - lastRenewal > 5 * RENEW_MS) trustedFrom = performance.now() + 5 * RENEW_MS;
    lastRenewal = performance.now();
    if (lastRenewal < trustedFrom) return;
    await idempotencyStore.settleOrphans();
    await flowStore.adoptOrphans();
    if (approvalStore.hasRequests) await approvalRunner.adoptOrphans();
  });
  const watch = new RolloutMonitor(services);
  defer(() => watch.stop());
  const keyUse = repeat('save_key_use', 60_000, () => keyring.saveUse());
  defer(() => keyUse.run());
  repeat('tell_teams', 2000, () => tellAffectedTeams({ ...services, actor: SYSTEM }));
  repeat('check_key_expiry', 5000, () => alertExpiringKeys(services));
  repeat('check_incidents', 5000, () => checkIncidents(services));
  const upstreams = repeat('read_upstreams', 60_000, () => checkUpstreams({ ...services, actor: SYSTEM }));
  services.mcpServers.onToolsChanged = () => void upstreams.run();
  void upstreams.run();
  const sender = new AlertSender(services);
  defer(() => withTimeout(STOP_WAIT_MS, sender.stop()));
  repeat('prepare_alerts', 2000, () => dispatchAlerts({ ...services, baseUrl }).finally(() => sender.sendDue()));

  await repeat('check_secret_key', 2000, async () => requireInstallKey(services.encryption)).run();
  repeat('encrypt_stored', 2000, storedDataEncrypter(services));
  repeat('load_version', 5000, async () => catalogue.checkReadable());
  // The data folder is this server's own, so its clean-up is not a job of the shared queue.
  void repeat('clean_up', HOUR_MS, async () => {
    await pool.cleanUp();
    await callLog.refused.removeBefore(addMs(now(), -settings.retentionDays * DAY_MS));
    await callLog.eraseRefused();
  }).run();

  async function report(): Promise<void> {
    await updateAllDayCounts(services);
    await issueDueReports(services);
  }
  // Five minutes past each quarter hour, so that a week has ended and its logs are in, in any time zone.
  await jobs.schedule('report', '5-59/15 * * * *', () => withFailureNoted('make_reports', report), { alsoNow: true });
  await jobs.schedule('tidy', '37 * * * *', () => cleanUp(services), { alsoNow: true });
  await jobs.schedule('run-evals', '47 * * * *', async () => {
    await runOnSchedule({ ...services, actor: SYSTEM });
    await runScenariosOnSchedule({ ...services, actor: SYSTEM });
  });
}
