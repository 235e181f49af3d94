import { useCallback, useState } from 'react';
import { useTranslations } from 'use-intl';
import { MissingServer } from '@/components/connect/missing-server';
import { bullets } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import { useCan } from '@/components/shell/session';
import { Rebase } from '@/components/stories/story-actions';
import { StoryNotice } from '@/components/stories/story-notice';
import { ButtonLink } from '@/components/ui/button';
import type { Review } from '@/lib/control/changes/reviews/schema';
import { routes } from '@/lib/domain/console-routes';
import { isWaiting } from './labels';
import { affectsRollout, ReleaseButtons, RolloutEffects } from './release';

/** The outcome of this review, or what still blocks its release. */
export function NextStep({ review }: { review: Review }) {
  const t = useTranslations('review');
  const { changes, story, revised_by } = review;
  const isReleased = changes.some(({ skill, state }) => skill === story.skill && state === 'released');
  return (
    <>
      {isReleased && <StoryNotice story={story} />}
      {isWaiting(review) && <Waiting review={review} />}
      {!isReleased && !isWaiting(review) && revised_by && (
        <Notice tone="accent" title={t('revised')}>
          <ButtonLink href={routes.review(revised_by)}>{t('openLatest')}</ButtonLink>
        </Notice>
      )}
    </>
  );
}

function Waiting({ review }: { review: Review }) {
  const t = useTranslations('review');
  const can = useCan();
  const { id, status, changes } = review;
  const stale = changes.filter((change) => change.stale);
  const unmet = changes.flatMap(({ skill, unmet }) => unmet.map((need) => t(`unmet.${need}`, { skill })));
  // Approving removes the button that had the focus. The next Tab should reach the buttons that release.
  const [wasOpen] = useState(status === 'open');
  const takeFocus = useCallback((node: HTMLElement | null) => {
    if (document.activeElement === document.body) node?.focus({ preventScroll: true });
  }, []);
  if (review.missing_servers[0]) return <MissingServer name={review.missing_servers[0]} blocks="review" />;
  if (stale.length)
    return (
      <Notice tone="warn" title={t('stale')}>
        {bullets(
          stale
            .slice(0, 10)
            .map(({ skill, current_version }) => t('staleText', { skill, version: current_version ?? '–' })),
        )}
        {(review.own || changes.every((change) => can('test', change))) && <Rebase id={id} label={t('rebase')} />}
      </Notice>
    );
  if (status === 'approved')
    return (
      <div ref={wasOpen ? takeFocus : undefined} tabIndex={-1} className="rounded-lg">
        <Notice tone="accent" title={t('ready')}>
          <RolloutEffects review={review} />
          {review.may_decide && <ReleaseButtons review={review} />}
        </Notice>
      </div>
    );
  return (
    <>
      {changes.some(affectsRollout) && (
        <Notice tone="accent" title={t('overRollout')}>
          <RolloutEffects review={review} />
        </Notice>
      )}
      {unmet.length > 0 && (
        <Notice tone="warn" title={t('unmetTitle')}>
          {bullets(unmet.slice(0, 20))}
        </Notice>
      )}
    </>
  );
}
