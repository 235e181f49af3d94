import type { ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { Page } from '@/components/patterns/page';
import { PageTabs } from '@/components/patterns/page-tabs';
import { TeamFilter, useTeamFilter } from '@/components/teams/team-filter';
import { useApi } from '@/lib/apps/console/queries';
import { queryString, routes } from '@/lib/domain/console-routes';

/** In the order in which a change passes through them. */
const TABS = ['open', 'approved', 'rollouts', 'closed'] as const;
type Tab = (typeof TABS)[number];

export const changesUrl = (tab: Tab, team?: string): string =>
  tab === 'rollouts'
    ? routes.rollouts + queryString({ team })
    : routes.reviews + queryString({ inbox: tab === 'open' ? undefined : tab, team });

/** The frame around the lists of reviews and of rollouts. */
export function ChangesPage({ tab, children }: { tab: Tab; children: ReactNode }) {
  const t = useTranslations();
  const team = useTeamFilter();
  const counts: Partial<Record<Tab, number>> = useApi('countReviews', { team }).data ?? {};
  const tabs = TABS.map((id) => ({
    id,
    href: changesUrl(id, team),
    label: t(id === 'rollouts' ? 'nav.rollouts' : `reviews.inboxes.${id}`) + (counts[id] ? ` · ${counts[id]}` : ''),
  }));
  return (
    <Page title={t('nav.changes')} lead={t('reviews.lead')} actions={<TeamFilter />}>
      <PageTabs label={t('nav.changes')} tabs={tabs} current={tab} />
      {children}
    </Page>
  );
}
