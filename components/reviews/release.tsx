import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { bullets } from '@/components/patterns/facts';
import { useProgressToast } from '@/components/patterns/use-action';
import { ReleaseDialog } from '@/components/rollouts/release-dialog';
import { useCan } from '@/components/shell/session';
import { Button } from '@/components/ui/button';
import { api } from '@/lib/apps/console/api';
import { useApi, useApiMutation } from '@/lib/apps/console/queries';
import type { Proposal, Review } from '@/lib/control/changes/reviews/schema';
import type { ReleaseOptions } from '@/lib/control/changes/rollouts/schema';
import { routes } from '@/lib/domain/console-routes';
import { useReviewTitle } from './labels';

const FIRST_PERCENT = 20;

export const affectsRollout = ({ state, current_version, stable_version }: Proposal): boolean =>
  state === 'pending' && current_version !== stable_version;

/** What a release would do to the versions that are rolling out now. */
export function RolloutEffects({ review }: { review: Review }) {
  const t = useTranslations('release');
  const changes = review.changes.filter(affectsRollout).slice(0, 10);
  const running = useApi('listRollouts', changes.length ? { running: true, limit: 500 } : null).data?.items;
  return bullets(
    changes.map(({ skill, base_version, current_version }) => {
      const verdict = running?.find((rollout) => rollout.skill === skill)?.story?.verdict ?? 'approved';
      const includes = verdict === 'approved' ? 'includes' : 'includesUnapproved';
      return t(base_version === current_version ? includes : 'replaces', {
        name: skill,
        version: current_version ?? '',
      });
    }),
  );
}

/** Releases a review, and opens its rollout if it has one. */
function useRelease(review: Review): (options: ReleaseOptions) => Promise<void> {
  const router = useRouter();
  const release = useApiMutation('releaseReview');
  return async (options) => {
    await release.mutateAsync({ id: review.id, ...options });
    const { rollout } = await api('getSkill', { name: review.skill });
    if (rollout) router.push(review.changes.length > 1 ? routes.rollouts : routes.rollout(rollout.id));
  };
}

export function ReleaseButtons({ review }: { review: Review }) {
  const t = useTranslations('release');
  const confirm = useConfirm();
  const showProgress = useProgressToast();
  const release = useRelease(review);
  const name = useReviewTitle()(review);
  const [isPlanning, setPlanning] = useState(false);
  const releaseTo = (percent: number, reason?: string) =>
    showProgress(release({ percent, reason }), t('done', { name, percent }));
  const askFirst = () =>
    confirm({
      title: t('confirm', { name }),
      text: t('confirmText'),
      details: <RolloutEffects review={review} />,
      action: t('release'),
      askReason: true,
      onConfirm: (reason) => releaseTo(100, reason),
    });
  return (
    <>
      <div className="flex flex-wrap gap-2">
        <Button variant="primary" onClick={() => releaseTo(FIRST_PERCENT)}>
          {t('first', { percent: FIRST_PERCENT })}
        </Button>
        <Button onClick={askFirst}>{t('everyone')}</Button>
        <Button onClick={() => setPlanning(true)}>{t('withPlan')}</Button>
      </div>
      {isPlanning && (
        <ReleaseDialog
          title={t('title', { name })}
          start={{ percent: 5, plan: [5, 20, 50, 100] }}
          isNew={review.changes.some(({ base_version }) => base_version === null)}
          release={release}
          onClose={() => setPlanning(false)}
        />
      )}
    </>
  );
}

export function EmergencyRelease({ review }: { review: Review }) {
  const t = useTranslations('release');
  const release = useRelease(review);
  const name = useReviewTitle()(review);
  const [isOpen, setOpen] = useState(false);
  const { status, changes } = review;
  const isReleasable = changes.some(({ state }) => state === 'pending') && !changes.some(({ stale }) => stale);
  const can = useCan();
  if (!changes.every((change) => can('administer', change)) || status !== 'open' || !isReleasable) return null;
  if (review.missing_servers.length) return null;
  return (
    <>
      <Button variant="ghost" onClick={() => setOpen(true)}>
        {t('emergency')}
      </Button>
      {isOpen && (
        <ReleaseDialog
          title={t('emergencyTitle', { name })}
          start={{ percent: 100, emergency: true }}
          release={release}
          onClose={() => setOpen(false)}
        />
      )}
    </>
  );
}
