import { useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { useApi } from '@/lib/apps/console/queries';
import type { Rollout } from '@/lib/control/changes/rollouts/schema';
import { groupBy } from '@/lib/util/collections';

/** Rollouts that share their subjects are one change, under their review's id. Any other is a change of its own. */
export const byChange = (rollouts: Rollout[]): Map<string, Rollout[]> =>
  groupBy(rollouts, ({ id, shares_subjects, story }) => (shares_subjects && story ? story.review_id : id));

/** Warns when several rollouts change descriptions: each moves the others' traffic, so their effects are mixed. */
export function ConcurrentRolloutsNotice() {
  const t = useTranslations('rollout');
  const running = useApi('listRollouts', { running: true, limit: 500 }).data?.items ?? [];
  const rerouting = running.filter(({ reroutes }) => reroutes);
  if (byChange(rerouting).size < 2) return null;
  const names = rerouting.map(({ skill }) => skill);
  return (
    <Notice tone="warn" title={t('several', { count: names.length })}>
      <p className="line-clamp-3">{t('severalText', { names: names.join(', ') })}</p>
    </Notice>
  );
}
