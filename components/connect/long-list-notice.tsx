import { useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { useServerText } from '@/components/patterns/use-server-text';
import { useApi } from '@/lib/apps/console/queries';

/** Shows nothing unless the list of all tools is too long for a provider. */
export function LongListNotice({ format }: { format: 'mcp' | 'openai' }) {
  const t = useTranslations('connect');
  const serverText = useServerText();
  // The answer holds every tool, so it is not fetched again and again.
  const { data } = useApi('listTools', { format }, { staleTime: 60_000 });
  return data?.warnings?.map((warning) => (
    <Notice key={String(warning)} tone="warn" title={t('longList')}>
      {serverText(warning)}
    </Notice>
  ));
}
