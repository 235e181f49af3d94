import type { Catalogue, Gateway } from '@/lib/gateway';
import type { CallLog } from '@/lib/observe/traces';
import type { Lease, LogProgress } from '@/lib/platform/lease';

interface ProgressParts {
  catalogue: Catalogue;
  gateway: Gateway;
  callLog: CallLog;
  lease: Lease;
  now(): Date;
}

/** Tells the guard, on whichever server it runs, how far this process's calls have reached the log. */
export class LogProgressReporter {
  /** As of the last successful flush. */
  private logged: LogProgress = { loggedUntil: new Date(0), unlogged: {} };

  constructor(private readonly parts: ProgressParts) {}

  /** Gives the time at which it began, or null if no rollout is running. */
  async report(): Promise<Date | null> {
    const { catalogue, gateway, callLog, lease, now } = this.parts;
    if (![...catalogue.skills.values()].some(({ rollout }) => rollout)) return null;
    const own = { loggedUntil: now(), unlogged: gateway.spans.unrecordedSince() };
    // A server that cannot store its calls holds every guard back, so that those calls are counted when they arrive.
    if (await callLog.flush()) this.logged = own;
    await lease.reportLogProgress(this.logged);
    return own.loggedUntil;
  }
}
