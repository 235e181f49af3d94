import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { bullets } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import { useReport } from '@/components/patterns/use-error-text';
import { ReleaseDialog } from '@/components/rollouts/release-dialog';
import { useCan } from '@/components/shell/session';
import { Button, ButtonLink } from '@/components/ui/button';
import { api } from '@/lib/client/api';
import { useApiChange, useSkills } from '@/lib/client/queries';
import { routes } from '@/lib/client/routes';
import type { Review } from '@/lib/features/reviews/schema';
import type { ReleaseOptions } from '@/lib/features/rollouts/schema';
import { isWaiting, useReviewTitle } from './labels';

const FIRST_SHARE = 20;

/** What stands between this review and its release. */
export function NextStep({ review }: { review: Review }) {
  const t = useTranslations('review');
  const can = useCan();
  const { status, changes, revised_by } = review;
  const stale = changes.filter((change) => change.stale);
  const unmet = changes.flatMap(({ skill, unmet }) => unmet.map((need) => t(`unmet.${need}`, { skill })));
  const isPending = changes.some(({ state }) => state === 'pending');

  if (revised_by && !isWaiting(review))
    return (
      <Notice tone="accent" title={t('revised')}>
        <ButtonLink href={routes.review(revised_by)}>{t('openLatest')}</ButtonLink>
      </Notice>
    );
  if (!isWaiting(review)) return <Running review={review} />;
  if (stale.length)
    return (
      <Notice tone="warn" title={t('stale')}>
        {bullets(
          stale
            .slice(0, 10)
            .map(({ skill, stable_version }) => t('staleText', { skill, version: stable_version ?? '–' })),
        )}
        {can('propose') && <Rebase id={review.id} />}
      </Notice>
    );
  if (status === 'approved')
    return (
      <Notice tone="accent" title={t('ready')}>
        {can('operate') && <Release review={review} />}
      </Notice>
    );
  return (
    <>
      {!isPending && <Notice tone="warn" title={t('releasedUnreviewed')} />}
      {unmet.length > 0 && (
        <Notice tone="warn" title={t('unmetTitle')}>
          {bullets(unmet.slice(0, 20))}
        </Notice>
      )}
    </>
  );
}

function Rebase({ id }: { id: string }) {
  const t = useTranslations('review');
  const router = useRouter();
  const report = useReport();
  const rebase = useApiChange('rebaseReview');
  const again = () => rebase.mutateAsync({ id }).then((review) => router.push(routes.review(review.id)));
  return (
    <Button busy={rebase.isPending} onClick={() => report(again(), () => t('rebased'))}>
      {t('rebase')}
    </Button>
  );
}

function Running({ review: { changes } }: { review: Review }) {
  const t = useTranslations('review');
  const isOurs = (name: string, version?: string) =>
    changes.some((change) => change.skill === name && change.version === version);
  const [first, second] = useSkills().data?.filter(({ name, rollout }) => isOurs(name, rollout?.version)) ?? [];
  if (!first?.rollout) return null;
  return (
    <Notice tone="accent" title={t('rollingOut', { percent: first.rollout.percent })}>
      <ButtonLink href={second ? routes.rollouts : routes.rollout(first.rollout.id)}>{t('openRollout')}</ButtonLink>
    </Notice>
  );
}

/** Releases a review, and opens its rollout if it has one. */
function useRelease(review: Review): (options: ReleaseOptions) => Promise<void> {
  const router = useRouter();
  const release = useApiChange('releaseReview');
  return async (options) => {
    await release.mutateAsync({ id: review.id, ...options });
    const { rollout } = await api('getSkill', { name: review.skill });
    if (rollout) router.push(review.changes.length > 1 ? routes.rollouts : routes.rollout(rollout.id));
  };
}

function Release({ review }: { review: Review }) {
  const t = useTranslations('release');
  const confirm = useConfirm();
  const report = useReport();
  const release = useRelease(review);
  const name = useReviewTitle()(review);
  const [isPlanning, setPlanning] = useState(false);
  const replaced = (useSkills().data ?? []).filter(
    ({ name, rollout }) => rollout && review.changes.some(({ skill }) => skill === name),
  );
  const releaseTo = (percent: number, reason?: string) =>
    report(release({ percent, reason }), () => t('done', { name, percent }));
  const askFirst = () =>
    confirm({
      title: t('confirm', { name }),
      text: t('confirmText'),
      action: t('release'),
      asksWhy: true,
      onConfirm: (reason) => releaseTo(100, reason),
    });
  return (
    <>
      {bullets(replaced.map(({ name, rollout }) => t('replaces', { name, version: rollout?.version ?? '' })))}
      <div className="flex flex-wrap gap-2">
        <Button variant="primary" onClick={() => releaseTo(FIRST_SHARE)}>
          {t('first', { percent: FIRST_SHARE })}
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
  if (!useCan()('administer') || status !== 'open' || !changes.some(({ state }) => state === 'pending')) return null;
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
