import type { RegistryContext } from '@/lib/control/registry';
import { SYSTEM } from '@/lib/domain/access/actor';
import { evidenceOf, proofFieldsOf, signalCountsOf, worstSignalOf } from '@/lib/domain/rollout/evidence';
import type { SignalCounts } from '@/lib/domain/rollout/schema';
import { BackgroundTask } from '@/lib/platform/background-task';
import { type Change, change } from '@/lib/platform/change';
import { type LogProgress, listLogProgress } from '@/lib/platform/lease';
import { withTimeout } from '@/lib/util/async';
import { chunksOf, groupBy } from '@/lib/util/collections';
import type { JsonObject } from '@/lib/util/json';
import { addMs } from '@/lib/util/time';
import { translatorFor } from '@/lib/util/translator';
import { advancingTogether, nextPlannedPercent } from './assess';
import { feedGuards, type GuardReading, saveReadings } from './counting';
import { moveRollouts } from './gray';
import { cannotSee, feedbackReadUntil } from './guard-cursor';
import type { LogProgressReporter } from './log-progress';
import { readUnreadLogs } from './observations';
import { withdrawCandidates } from './rollback';
import { type AuditedRollout, WITH_VERSION } from './stable';

const TICK_MS = 1000;
/** Covers a server that has only just heard of a rollout, and feedback that is still being committed. */
const MARGIN_MS = 1500;
/** After a server has been silent for this long, the guard goes on counting without it, but does not raise the percentage. */
const SILENT_MS = 20_000;
/** A rollout without traffic saves its cursor only this often. */
const IDLE_SAVE_MS = 3000;
const READINGS_PER_SAVE = 500;

/** Why the guard acts, for the audit log. Without a `cause`, the reason gives the failed calls. */
function auditCountsOf({ tally, rollout: { control } }: GuardReading, cause?: SignalCounts): JsonObject {
  const [candidate, stable] = [tally.candidate, tally.stable].map(({ calls, failures }) => ({ calls, failures }));
  const counts = { candidate, evidence: Math.round(evidenceOf(tally)) };
  if (control === null)
    return {
      ...counts,
      stable: null,
      reason: `The candidate failed ${candidate?.failures} of ${candidate?.calls} calls.`,
    };
  const reason = translatorFor('en')('rollout.cause', cause ?? signalCountsOf(tally, 'errors'));
  return { ...counts, stable, reason, cause };
}

/** Acts on saved readings. `advances` has the percentages that their plans let them advance to, by rollout id. */
async function act(work: Change, readings: GuardReading[], advances: Map<string, number | undefined>): Promise<void> {
  const withdrawn: AuditedRollout[] = [];
  const advancing: (AuditedRollout & { percent: number })[] = [];
  for (const reading of readings) {
    const { rollout, tally } = reading;
    if (reading.shouldWithdraw) {
      withdrawn.push({ rollout, audit: auditCountsOf(reading, worstSignalOf(tally)) });
      continue;
    }
    const named = { version: rollout.version.version, rollout_id: rollout.id };
    if (reading.becameProven) {
      const counts = auditCountsOf(reading, signalCountsOf(tally, 'misses'));
      work.record('rollout.proven', rollout.skillName, {
        after: { ...named, ...counts, ...proofFieldsOf(tally, rollout) },
      });
    }
    const percent = advances.get(rollout.id);
    if (percent !== undefined) advancing.push({ rollout, percent, audit: auditCountsOf(reading) });
    else if (reading.becameOutage)
      work.record('rollout.held', rollout.skillName, { after: { ...named, ...auditCountsOf(reading) } });
  }
  await withdrawCandidates(work, withdrawn, 'withdrawn');
  for (const [percent, some] of groupBy(advancing, (one) => one.percent)) await moveRollouts(work, some, { percent });
}

/**
 * Feeds each running rollout's calls to its guard, and acts on the verdict. Every worker does this on the shared log.
 * Calls are read in order of their start, and only up to the earliest that some server has not logged yet: in an outage
 * one arm may fail at once while the other times out, and finishing order would blame the first.
 */
export class RolloutMonitor {
  private readonly task = new BackgroundTask('guard_rollouts', () => this.tick());
  private readonly context: RegistryContext;
  private advancing: Promise<void> | undefined;

  constructor(
    private readonly services: Omit<RegistryContext, 'actor'>,
    private readonly progress: LogProgressReporter,
  ) {
    this.context = { ...services, actor: { ...SYSTEM, id: 'guard', name: 'Guard' } };
    this.task.every(TICK_MS);
  }

  stop(): Promise<void> {
    return this.task.stop();
  }

  private async tick(): Promise<void> {
    const { db, now } = this.services;
    const began = await this.progress.report();
    if (!began) return;
    const servers = await listLogProgress(db);
    const awaited = servers.filter(({ isLiving, loggedUntil }) => isLiving || loggedUntil >= addMs(now(), -SILENT_MS));
    const running = await db.rollout.findMany({ where: { status: 'running' }, include: WITH_VERSION });
    if (!running.length) return;
    const watched = running.map((rollout) => {
      const limits = awaited.map(({ loggedUntil, unlogged }) => unlogged[rollout.id] ?? loggedUntil.getTime());
      return { ...rollout, horizon: new Date(Math.min(began.getTime() - MARGIN_MS, ...limits)) };
    });
    const readings = await feedGuards(db, await readUnreadLogs(db, watched, now()));
    await this.saveAndAct(readings, servers);
    if (readings.some(({ more }) => more)) void this.task.run();
  }

  private async saveAndAct(readings: GuardReading[], servers: LogProgress[]): Promise<void> {
    const { db, now } = this.services;
    const advances = advancingTogether(
      readings.map(({ rollout, tally, cursor, late, more, shouldWithdraw }) => {
        const isBehind = more || late.length > 0 || cannotSee({ ...rollout, cursor }, servers, now());
        return { ...rollout, next: isBehind || shouldWithdraw ? undefined : nextPlannedPercent(rollout, tally, now()) };
      }),
    );
    const needsAction = ({ rollout, shouldWithdraw, becameProven, becameOutage }: GuardReading): boolean =>
      shouldWithdraw || becameProven || becameOutage || advances.has(rollout.id);
    const isWorthSaving = ({ rollout, cursor, isIdle }: GuardReading): boolean =>
      !isIdle || Date.parse(cursor.feedbackAt) - feedbackReadUntil(rollout) >= IDLE_SAVE_MS;

    const counted = readings.filter((one) => !needsAction(one) && isWorthSaving(one));
    // A rollback waits for these rows, and on embedded Postgres every stop does.
    for (const some of chunksOf(counted, READINGS_PER_SAVE)) await db.$transaction((tx) => saveReadings(tx, some));
    const actOn = (some: GuardReading[], isStop: boolean): Promise<void> =>
      change(this.context, async (work) => act(work, await saveReadings(work.tx, some), advances), { isStop });
    const acting = groupBy(readings.filter(needsAction), ({ shouldWithdraw }) => shouldWithdraw);
    const [withdrawing, others] = [acting.get(true), acting.get(false)];
    if (withdrawing) await actOn(withdrawing, true);
    if (!others) return;
    // An advance may wait behind a bulk change, and the guard must go on counting meanwhile. A reading that is out of
    // date by then is not saved, and the next tick makes it again.
    this.advancing ??= actOn(others, false).finally(() => {
      this.advancing = undefined;
    });
    await withTimeout(TICK_MS, this.advancing);
  }
}
