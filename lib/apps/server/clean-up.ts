import type { Services } from '@/lib/api/services';
import { removeExpiredSessionsAndLinks } from '@/lib/control/access';
import { removeOldApprovals } from '@/lib/control/approvals';
import { removeEndedSubjects } from '@/lib/control/changes/rollouts';
import { removeOldRuns } from '@/lib/control/evals';
import { removeUnusedBlobs } from '@/lib/control/registry';
import { removeExpiredCalls } from '@/lib/gateway/idempotency';
import { removeUnusedVectors } from '@/lib/gateway/routing';
import { removeExpiredLinks } from '@/lib/gateway/upstream-accounts';
import { removeOldDeliveries } from '@/lib/observe/alerts';
import {
  mergeUnusedRollupNames,
  removeOldLogs,
  removeOldSeenTools,
  removeOldStates,
  updateAllDayCounts,
} from '@/lib/observe/traces';
import { withFailureNoted } from '@/lib/platform/failures';
import { succeeds } from '@/lib/util/async';
import { addMs, DAY_MS } from '@/lib/util/time';

/** Removes expired data from the database. A step that fails is reported, and the others still run. */
export async function cleanUp(services: Services): Promise<void> {
  const { db, settings } = services;
  const now = services.now();
  const cutoff = addMs(now, -settings.retentionDays * DAY_MS);
  const steps: Record<string, () => Promise<unknown>> = {
    // Reports count what they need from the spans before the spans are dropped.
    day_counts: () => updateAllDayCounts(services),
    spans: () => removeOldLogs(db, settings.retentionDays, now),
    rollups: () => mergeUnusedRollupNames(db, now),
    rollout_subjects: () => removeEndedSubjects(db),
    otel_traces: () => removeOldStates(db, now),
    seen_tools: () => removeOldSeenTools(db, now),
    deliveries: () => removeOldDeliveries(db, cutoff),
    sessions: () => removeExpiredSessionsAndLinks(db, now),
    keyed_calls: () => removeExpiredCalls(db, settings, now),
    approvals: () => removeOldApprovals(db, cutoff),
    account_links: () => removeExpiredLinks(db, now),
    embeddings: () => removeUnusedVectors(db),
    blobs: () => removeUnusedBlobs(db, now),
    eval_runs: () => removeOldRuns(db, settings, now),
  };
  for (const [table, step] of Object.entries(steps)) await succeeds(withFailureNoted('clean_up', step, table));
}
