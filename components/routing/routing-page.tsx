'use client';

import { useTranslations } from 'use-intl';
import { Page } from '@/components/patterns/page';
import { Scenarios } from '@/components/scenarios/scenarios';
import { OwnQueriesNotice } from '@/components/teams/own-queries-notice';
import { Tabs } from '@/components/ui/tabs';
import { Cases } from './cases';
import { Evals } from './evals';
import { MissInbox } from './miss-inbox';
import { Queries } from './queries';
import { TryQuery } from './try-query';

const TABS = ['misses', 'evals', 'cases', 'scenarios', 'queries', 'try'] as const;

export function RoutingPage() {
  const t = useTranslations();
  const contents = {
    misses: <MissInbox />,
    evals: <Evals />,
    cases: <Cases />,
    scenarios: <Scenarios />,
    queries: <Queries />,
    try: <TryQuery />,
  };
  return (
    <Page title={t('nav.routing')} lead={t('routing.lead')}>
      <OwnQueriesNotice />
      <Tabs tabs={TABS.map((id) => ({ id, label: t(`routing.tabs.${id}`), content: contents[id] }))} />
    </Page>
  );
}
