import { CircleHelp } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { useMe } from '@/components/shell/session';
import { Badge } from '@/components/ui/badge';
import type { ListedPerson } from '@/lib/control/access/schema';

export function PersonName({ id, name }: Pick<ListedPerson, 'id' | 'name'>) {
  const t = useTranslations('people');
  return (
    <>
      <span className="font-medium">{name}</span> {id === useMe().data?.id && <Badge>{t('you')}</Badge>}
    </>
  );
}

export function PersonEmail({ email, unconfirmed_email }: Pick<ListedPerson, 'email' | 'unconfirmed_email'>) {
  const t = useTranslations('people');
  if (!unconfirmed_email) return email;
  return (
    <span title={t('unconfirmed')}>
      {email} <CircleHelp role="img" aria-label={t('unconfirmed')} className="inline size-3.5" />
    </span>
  );
}
