import { useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { useCan } from '@/components/shell/session';
import { ButtonLink } from '@/components/ui/button';
import { routes } from '@/lib/domain/console-routes';

/** Says why a skill cannot be switched on, or a review cannot be released. */
export function MissingServer({ name, blocks }: { name: string; blocks: 'skill' | 'review' }) {
  const t = useTranslations('upstreams');
  return (
    <Notice tone="warn" title={t('missing', { name })}>
      <p>{t(`missingText.${blocks}`)}</p>
      {useCan()('addUpstream') && <ButtonLink href={routes.connect('servers')}>{t('openServers')}</ButtonLink>}
    </Notice>
  );
}
