'use client';

import { useTranslations } from 'use-intl';
import { Page } from '@/components/patterns/page';
import { OpenApiImport } from './openapi-import';

export function ImportPage() {
  const t = useTranslations();
  return (
    <Page title={t('openapi.title')} lead={t('openapi.lead')}>
      <OpenApiImport />
    </Page>
  );
}
