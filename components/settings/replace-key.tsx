import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { Form, SelectField } from '@/components/patterns/form';
import { Dialog } from '@/components/ui/dialog';
import { selectOptions } from '@/components/ui/input';
import { useApiMutation } from '@/lib/apps/console/queries';
import type { ApiKey, CreatedKey } from '@/lib/control/access/keys/schema';
import { expiryOf, LifetimeField } from './key-expiry';

const OVERLAP_HOURS = ['0', '1', '24', '168', '720'] as const;

interface ReplaceKeyProps {
  old: ApiKey;
  onReplaced: (key: CreatedKey) => void;
  onClose: () => void;
}

export function ReplaceKeyDialog({ old, onReplaced, onClose }: ReplaceKeyProps) {
  const t = useTranslations('keys');
  const replacement = useApiMutation('replaceKey');
  const [openedAt] = useState(() => new Date());
  async function replace(read: (name: string) => string) {
    const terms = { overlap_hours: Number(read('overlap_hours')), expires_at: expiryOf(read('expires_at'), openedAt) };
    // A callback of `mutate` would not run if the person left the page, and the key would be lost. The form shows any error.
    const key = await replacement.mutateAsync({ id: old.id, ...terms }).catch(() => null);
    if (!key) return;
    onClose();
    onReplaced(key);
  }
  return (
    <Dialog title={t('confirmReplace', { name: old.name })} description={t('confirmReplaceText')} onClose={onClose}>
      <Form onSubmit={replace} onCancel={onClose} mutation={replacement} submit={t('replace')}>
        {old.status === 'active' && (
          <SelectField
            label={t('overlap')}
            hint={old.expires_at ? t('overlapHint') : undefined}
            name="overlap_hours"
            defaultValue="24"
          >
            {selectOptions(OVERLAP_HOURS, (hours) => t(`overlaps.${hours}`))}
          </SelectField>
        )}
        <LifetimeField label={t('newKeyExpires')} name="expires_at" offersSame={old.expires_at !== null} />
      </Form>
    </Dialog>
  );
}
