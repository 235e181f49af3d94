// The worker role: the guard, reports, alerts, evals and retention. No other role loads this file.

import type { Services } from '@/lib/api/services';
import { alertExpiringKeys } from '@/lib/control/access';
import { alertOfNewRequests } from '@/lib/control/approvals';
import { tellAffectedTeams } from '@/lib/control/changes/reviews';
import { RolloutMonitor } from '@/lib/control/changes/rollouts';
import { runOnSchedule } from '@/lib/control/evals';
import { runScenariosOnSchedule } from '@/lib/control/scenarios';
import { checkUpstreams } from '@/lib/control/sources/mcp';
import { SYSTEM } from '@/lib/domain/access/actor';
import { AlertSender, dispatchAlerts } from '@/lib/observe/alerts';
import { checkIncidents } from '@/lib/observe/health';
import { issueDueReports } from '@/lib/observe/reports';
import { updateAllDayCounts } from '@/lib/observe/traces';
import { withFailureNoted } from '@/lib/platform/failures';
import { withTimeout } from '@/lib/util/async';
import { type Background, type Defer, STOP_WAIT_MS } from './background';
import { cleanUp } from './clean-up';
import { storedDataEncrypter } from './encrypt-stored';

export async function startWorker(
  services: Services,
  { repeat, jobs, logProgress, onApprovalRequests }: Background,
  baseUrl: string,
  defer: Defer,
): Promise<void> {
  const context = { ...services, actor: SYSTEM, baseUrl };
  const monitor = new RolloutMonitor(services, logProgress);
  defer(() => monitor.stop());
  repeat('tell_teams', 2000, () => tellAffectedTeams(context));
  repeat('check_key_expiry', 5000, () => alertExpiringKeys(services));
  repeat('check_incidents', 5000, () => checkIncidents(services));
  const upstreams = repeat('read_upstreams', 60_000, () => checkUpstreams(context));
  services.mcpServers.onToolsChanged = () => void upstreams.run();
  void upstreams.run();
  const sender = new AlertSender(services);
  defer(() => withTimeout(STOP_WAIT_MS, sender.stop()));
  repeat('prepare_alerts', 2000, () => dispatchAlerts(context).finally(() => sender.sendDue()));
  onApprovalRequests(() => alertOfNewRequests(context));
  repeat('encrypt_stored', 2000, storedDataEncrypter(services));

  async function report(): Promise<void> {
    await updateAllDayCounts(services);
    await issueDueReports(services);
  }
  // Five minutes past each quarter hour, so that a week has ended and its logs are in, in any time zone.
  await jobs.schedule('report', '5-59/15 * * * *', () => withFailureNoted('make_reports', report), { alsoNow: true });
  await jobs.schedule('tidy', '37 * * * *', () => cleanUp(services), { alsoNow: true });
  await jobs.schedule('run-evals', '47 * * * *', async () => {
    await runOnSchedule(context);
    await runScenariosOnSchedule(context);
  });
}
