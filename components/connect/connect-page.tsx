'use client';

import { useTranslations } from 'use-intl';
import { Page } from '@/components/patterns/page';
import { Permitted } from '@/components/shell/session';
import { Tabs } from '@/components/ui/tabs';
import { Agents } from './agents';
import { Reference } from './reference';
import { Upstreams } from './upstreams';

const TABS = ['agents', 'servers', 'reference'] as const;

export function ConnectPage() {
  const t = useTranslations();
  const contents = {
    agents: <Agents />,
    servers: (
      <Permitted to="operate">
        <Upstreams />
      </Permitted>
    ),
    reference: <Reference />,
  };
  return (
    <Page title={t('nav.connect')} lead={t('connect.lead')}>
      <Tabs tabs={TABS.map((id) => ({ id, label: t(`connect.tabs.${id}`), content: contents[id] }))} />
    </Page>
  );
}
