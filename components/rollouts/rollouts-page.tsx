'use client';

import { Split } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { DataTable } from '@/components/patterns/data-table';
import { EmptyState } from '@/components/patterns/empty-state';
import { LoadMore } from '@/components/patterns/load-more';
import { Loaded } from '@/components/patterns/loaded';
import { Panel } from '@/components/patterns/panel';
import { QueryTable } from '@/components/patterns/query-table';
import { ChangesPage, changesUrl } from '@/components/reviews/changes-page';
import { useTeamFilter } from '@/components/teams/team-filter';
import { ButtonLink } from '@/components/ui/button';
import { useApiPages } from '@/lib/apps/console/queries';
import { byChange, ConcurrentRolloutsNotice } from './concurrent';
import { ReviewRollouts } from './review-rollouts';
import { useRolloutColumns } from './rollout-columns';

export function RolloutsPage() {
  return (
    <ChangesPage tab="rollouts">
      <ConcurrentRolloutsNotice />
      <RunningRollouts />
      <EndedRollouts />
    </ChangesPage>
  );
}

/** The skills of one review share a panel, and all other rollouts share one table. */
function RunningRollouts() {
  const t = useTranslations('rollouts');
  const columns = useRolloutColumns();
  const team = useTeamFilter();
  const query = useApiPages('listRollouts', { running: true, team, limit: 500 }, 5000);
  const changes = [...byChange(query.data ?? [])];
  const reviews = changes.filter(([, rollouts]) => rollouts.length > 1);
  const alone = changes.flatMap(([, rollouts]) => (rollouts.length > 1 ? [] : rollouts));
  const empty = (
    <EmptyState icon={Split} title={t('empty')} text={t('emptyText')}>
      <ButtonLink href={changesUrl('approved', team)}>{t('seeApproved')}</ButtonLink>
    </EmptyState>
  );
  return (
    <>
      {(alone.length > 0 || reviews.length === 0) && (
        <Panel title={t('running')} flush>
          <Loaded query={query}>
            {() => (
              <DataTable label={t('running')} columns={columns} rows={alone} rowKey={({ id }) => id} empty={empty} />
            )}
          </Loaded>
        </Panel>
      )}
      {reviews.map(([id, rollouts]) => (
        <ReviewRollouts key={id} id={id} rollouts={rollouts} />
      ))}
      <LoadMore query={query} />
    </>
  );
}

function EndedRollouts() {
  const t = useTranslations('rollouts');
  const columns = useRolloutColumns();
  const query = useApiPages('listRollouts', { running: false, team: useTeamFilter() }, 5000);
  if (!query.data?.length) return null;
  return (
    <Panel title={t('ended')} flush>
      <QueryTable query={query} label={t('ended')} columns={columns} empty={null} />
    </Panel>
  );
}
