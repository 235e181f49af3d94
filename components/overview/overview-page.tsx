'use client';

import { useTranslations } from 'use-intl';
import { Dashboard } from '@/components/health/dashboard';
import { SampleTour } from '@/components/health/sample';
import { Page } from '@/components/patterns/page';
import { PausedTeamsNotice } from '@/components/teams/own-teams';
import { TeamFilter, useTeamFilter } from '@/components/teams/team-filter';
import { NeedsAttention } from './needs-attention';
import { OverviewTabs } from './overview-tabs';

export function OverviewPage() {
  const t = useTranslations();
  const team = useTeamFilter();
  return (
    <Page title={t('nav.overview')} lead={t('overview.lead')} actions={<TeamFilter />}>
      <OverviewTabs current="now" />
      <PausedTeamsNotice />
      <NeedsAttention team={team} />
      {!team && <SampleTour />}
      <Dashboard team={team} />
    </Page>
  );
}
