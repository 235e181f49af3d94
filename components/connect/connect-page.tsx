'use client';

import { useTranslations } from 'use-intl';
import { Page } from '@/components/patterns/page';
import { useCan } from '@/components/shell/session';
import { Tabs } from '@/components/ui/tabs';
import { Agents } from './agents';
import { ApiReference } from './api-reference';
import { FunctionsInCode } from './functions';
import { OpenTelemetrySetup } from './opentelemetry';
import { Upstreams } from './upstreams';

const TABS = ['agents', 'functions', 'opentelemetry', 'servers', 'reference'] as const;

export function ConnectPage() {
  const t = useTranslations();
  const mayOperate = useCan()('operate');
  const contents = {
    agents: <Agents />,
    functions: <FunctionsInCode />,
    opentelemetry: <OpenTelemetrySetup />,
    servers: <Upstreams />,
    reference: <ApiReference />,
  };
  const offered = TABS.filter((id) => id !== 'servers' || mayOperate);
  return (
    <Page title={t('nav.connect')} lead={t('connect.lead')}>
      <Tabs
        tabs={offered.map((id) => ({
          id,
          label: t(id === 'opentelemetry' ? 'otel.tab' : `connect.tabs.${id}`),
          content: contents[id],
        }))}
      />
    </Page>
  );
}
