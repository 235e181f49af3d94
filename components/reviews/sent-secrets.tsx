import { useTranslations } from 'use-intl';
import { bullets } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import type { SentSecret } from '@/lib/control/sources/editor/schema';

const MAX_NAMED = 3;

/** Every secret that a review sends to a new host. None is left out, however many there are. */
export function SentSecrets({ secrets }: { secrets: SentSecret[] }) {
  const t = useTranslations('sentSecrets');
  if (!secrets.length) return null;
  const isMoved = ({ other_hosts }: SentSecret): boolean => other_hosts.length > 0;
  const texts = secrets
    .toSorted((a, b) => Number(isMoved(b)) - Number(isMoved(a)) || Number(b.is_set) - Number(a.is_set))
    .map(({ secret, host, skills, is_set, other_hosts }) => {
      const names = skills.slice(0, MAX_NAMED).join(', ');
      return [
        t('sent', { secret, host, names, more: Math.max(0, skills.length - MAX_NAMED) }),
        other_hosts.length ? t('elsewhere', { hosts: other_hosts.join(', ') }) : is_set ? t('isSet') : '',
      ].join(' ');
    });
  return (
    <Notice tone={secrets.some(isMoved) ? 'bad' : 'warn'} title={t('title')}>
      {bullets(texts)}
    </Notice>
  );
}
