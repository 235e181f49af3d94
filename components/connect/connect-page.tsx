'use client';

import { useTranslations } from 'use-intl';
import { Page } from '@/components/patterns/page';
import { useCan } from '@/components/shell/session';
import { Tabs } from '@/components/ui/tabs';
import { Agents } from './agents';
import { ApiReference } from './api-reference';
import { FunctionsInCode } from './functions';
import { Upstreams } from './upstreams';

const TABS = ['agents', 'functions', 'servers', 'reference'] as const;

export function ConnectPage() {
  const t = useTranslations();
  const mayOperate = useCan()('operate');
  const contents = {
    agents: <Agents />,
    functions: <FunctionsInCode />,
    servers: <Upstreams />,
    reference: <ApiReference />,
  };
  const offered = TABS.filter((id) => id !== 'servers' || mayOperate);
  return (
    <Page title={t('nav.connect')} lead={t('connect.lead')}>
      <Tabs tabs={offered.map((id) => ({ id, label: t(`connect.tabs.${id}`), content: contents[id] }))} />
    </Page>
  );
}
