import { useTranslations } from 'use-intl';
import { bullets } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import { useCan, useMe } from '@/components/shell/session';
import type { Review } from '@/lib/control/changes/reviews/schema';
import { isWaiting } from './labels';

/** Who decides on a review, and what it needs from other teams. */
export function TeamNotices({ review }: { review: Review }) {
  const t = useTranslations('ownership');
  const [hasTeams, can] = [useMe().data?.has_teams, useCan()];
  const { changes, may_decide, unshared } = review;
  if (!hasTeams || !isWaiting(review)) return null;
  const [team, another] = new Set(changes.map((change) => change.team));
  return (
    <>
      {!may_decide && (
        <Notice
          tone="neutral"
          title={team && another === undefined ? t('decidedBy', { team }) : t('decidedByInstall')}
        />
      )}
      {unshared.length > 0 && (
        <Notice tone="warn" title={t('unshared')}>
          {bullets(
            unshared
              .slice(0, 20)
              .map(({ owner, ...names }) =>
                owner ? t('unsharedItem', { owner, ...names }) : t('unsharedWithoutTeam', names),
              ),
          )}
          <p>{t(unshared.every(({ owner }) => can('operate', { team: owner })) ? 'releaseShares' : 'askToShare')}</p>
        </Notice>
      )}
    </>
  );
}
