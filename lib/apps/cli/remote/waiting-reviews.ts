import { setTimeout as sleep } from 'node:timers/promises';
import type { Proposal } from '@/lib/control/changes/reviews/schema';
import { routes } from '@/lib/domain/console-routes';
import type { ApiClient } from './connect';
import type { ReviewReport } from './review-markdown';

const WAIT_MS = 120_000;
const POLL_MS = 500;
/** A comment has no room for more. */
const MAX_DIFFS = 200;

const urgencyOf = ({ breaking, warnings, conflicts, risks }: Proposal): number =>
  2 * Number(breaking || warnings > 0 || conflicts.length > 0) + Number(risks.length > 0);

async function reportOn({ call, url }: ApiClient, id: string, deadline: number): Promise<ReviewReport> {
  let review = await call('getReview', { id });
  while ([review.impact.status, review.scenarios.status].includes('running') && performance.now() < deadline) {
    await sleep(POLL_MS);
    review = await call('getReview', { id });
  }
  const changes = review.changes.filter(({ state }) => state === 'pending').sort((a, b) => urgencyOf(b) - urgencyOf(a));
  const diffs: ReviewReport['diffs'] = new Map();
  for (const { skill: name, base_version: from, version: to } of changes.slice(0, MAX_DIFFS))
    diffs.set(name, await call('getDiff', { name, from: from ?? undefined, to }));
  return { ...review, changes, diffs, url: url + routes.review(id) };
}

/**
 * The pushed reviews of these skills that still wait, the most urgent first. A second push of the same content opens no
 * review, so a job that runs again must find those of the first.
 */
export async function waitingReviews(remote: ApiClient, skills: Set<string>): Promise<ReviewReport[]> {
  const listed = [
    ...(await remote.all('listReviews', { inbox: 'open' })),
    ...(await remote.all('listReviews', { inbox: 'approved' })),
  ];
  const deadline = performance.now() + WAIT_MS;
  const reports: ReviewReport[] = [];
  for (const { id, origin, changes } of listed)
    if (origin === 'push' && changes.some(({ skill, state }) => state === 'pending' && skills.has(skill)))
      reports.push(await reportOn(remote, id, deadline));
  const rank = ({ impact, scenarios, changes: [first] }: ReviewReport): number =>
    impact.broken.length || scenarios.items.some(({ verdict }) => verdict === 'broken')
      ? 4
      : first
        ? urgencyOf(first)
        : 0;
  return reports.sort((a, b) => rank(b) - rank(a));
}
