'use client';

import { redirect, usePathname } from 'next/navigation';
import type { ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { Page } from '@/components/patterns/page';
import { PageTabs } from '@/components/patterns/page-tabs';
import { SETTINGS_PAGES } from '@/components/shell/pages';
import { RequirePermission, useCan, useMe } from '@/components/shell/session';
import { routes } from '@/lib/domain/console-routes';

function useSections() {
  const can = useCan();
  return SETTINGS_PAGES.filter(({ needs }) => can(needs));
}

export function SettingsLayout({ children }: { children: ReactNode }) {
  const t = useTranslations('nav');
  const pathname = usePathname();
  const current = SETTINGS_PAGES.find(({ href }) => href === pathname);
  const hasTeams = useMe().data?.has_teams;
  const tabs = useSections()
    .filter(({ id }) => id !== 'teams' || hasTeams || id === current?.id)
    .map(({ id, href }) => ({ id, href, label: t(id) }));
  return (
    <Page title={t('settings')}>
      <PageTabs label={t('settings')} tabs={tabs} current={current?.id} />
      <RequirePermission to={current?.needs ?? 'read'}>{children}</RequirePermission>
    </Page>
  );
}

export function FirstSection(): never {
  redirect(useSections()[0]?.href ?? routes.home);
}
