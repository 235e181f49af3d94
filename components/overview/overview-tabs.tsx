import { useTranslations } from 'use-intl';
import { PageTabs } from '@/components/patterns/page-tabs';
import { useTeamFilter } from '@/components/teams/team-filter';
import { queryString, routes } from '@/lib/domain/console-routes';

export function OverviewTabs({ current }: { current: 'now' | 'report' }) {
  const t = useTranslations('nav');
  const view = queryString({ team: useTeamFilter() });
  const tabs = [
    { id: 'now', href: routes.home + view, label: t('now') },
    { id: 'report', href: routes.report('last') + view, label: t('reports') },
  ];
  return <PageTabs label={t('overview')} tabs={tabs} current={current} />;
}
