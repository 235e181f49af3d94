import { LRUCache } from 'lru-cache';
import type { FailingTask, Task } from '@/lib/domain/tasks';
import { restoreFrom, toStored } from '@/lib/util/stored-messages';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '@/lib/util/time';
import en from '@/messages/en/shell.json' with { type: 'json' };
import { causeOf, log } from './log';

/** A failure that ends sooner than this is logged and counted, but the console does not show it. */
const LASTING_MS = 10_000;
const REMIND_MS = 5 * MINUTE_MS;
/** The next run of a scheduled job may succeed on another server, which does not tell this one, so these failures expire. */
const FORGET_MS: Partial<Record<Task, number>> = {
  make_reports: 20 * MINUTE_MS,
  clean_up: 70 * MINUTE_MS,
  run_approvals: MINUTE_MS,
  unexpected: HOUR_MS,
};
const MAX_CAUSE_CHARS = 300;

/** Some failures, such as a lost part of the log, never get a success that would clear them. */
const failing = new LRUCache<string, FailingTask & { loggedAt: number }>({ max: 200, ttl: DAY_MS });
/** Every failure since this process started, for `/metrics`. */
export const failureCounts = new Map<Task, number>();

const noted = new WeakSet<Error>();

/** Whether this error has been noted, so that the code that catches it next need not report it again. */
export const isNoted = (error: unknown): boolean => error instanceof Error && noted.has(error);

const nameOf = (task: Task, subject: string): string => en.tasks[task].name + (subject && ` (${subject})`);

/** Logs and counts a failure of background work. A lasting failure is logged again every five minutes. */
export function noteFailure(task: Task, error: unknown, subject = '', traceId?: string): void {
  const name = nameOf(task, subject);
  const entry = failing.get(name) ?? { task, subject, since: new Date().toISOString(), failures: 0, loggedAt: 0 };
  const cause = restoreFrom(toStored([error]))(causeOf(error).slice(0, MAX_CAUSE_CHARS));
  const failures = entry.failures + 1;
  const isLogged = Date.now() - entry.loggedAt > REMIND_MS;
  const verb = failures > 1 ? `has failed ${failures} times` : 'failed';
  if (isLogged) log.warn({ task, trace_id: traceId }, `${name} ${verb}: ${cause}`);
  const loggedAt = isLogged ? Date.now() : entry.loggedAt;
  failing.set(name, { ...entry, cause, failures, loggedAt }, { ttl: FORGET_MS[task] });
  failureCounts.set(task, (failureCounts.get(task) ?? 0) + 1);
  if (error instanceof Error) noted.add(error);
}

/** Ends a failure, because the task has succeeded or its subject is gone. */
export function noteSuccess(task: Task, subject = ''): void {
  if (failing.size && failing.delete(nameOf(task, subject)))
    log.info({ task }, `${nameOf(task, subject)} works again.`);
}

/** Runs the work, and notes its failure or success. An error is thrown on. */
export async function withFailureNoted<Result>(task: Task, work: () => Promise<Result>, subject = ''): Promise<Result> {
  try {
    const result = await work();
    noteSuccess(task, subject);
    return result;
  } catch (error) {
    noteFailure(task, error, subject);
    throw error;
  }
}

/** The tasks of this process that have been failing for long enough to tell a person. */
export function lastingFailures(): FailingTask[] {
  return [...failing.values()]
    .filter(({ since }) => Date.now() - Date.parse(since) >= LASTING_MS)
    .map(({ loggedAt: _, ...entry }) => entry);
}
