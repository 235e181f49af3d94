import { useTranslations } from 'use-intl';
import { Form, TextField } from '@/components/patterns/form';
import { commaList } from '@/components/patterns/typed-text';
import { Dialog } from '@/components/ui/dialog';
import type { OutputOf } from '@/lib/api/contract';
import { useApiChange } from '@/lib/client/queries';
import { roleSchema } from '@/lib/core/roles';
import { RoleField } from './role-field';
import { SecretDialog } from './secret-dialog';

interface CreateKeyProps {
  /** Makes it an agent's key, and takes it in place of the dialog that would show it. */
  onAgentKey?: (key: OutputOf<'createKey'>) => void;
  onClose: () => void;
}

export function CreateKey({ onAgentKey, onClose }: CreateKeyProps) {
  const t = useTranslations('keys');
  const creation = useApiChange('createKey');
  if (creation.data && !onAgentKey)
    return (
      <SecretDialog
        title={t('ready')}
        text={t('readyText')}
        label={t('key')}
        secret={creation.data.key}
        onClose={onClose}
      />
    );
  const create = (read: (name: string) => string) =>
    creation.mutate(
      {
        name: read('name'),
        role: roleSchema.parse(read('role') || 'agent'),
        tags: commaList(read('tags')),
        groups: commaList(read('groups')),
      },
      { onSuccess: onAgentKey },
    );
  return (
    <Dialog title={t('create')} onClose={onClose}>
      <Form onSubmit={create} onCancel={onClose} change={creation} submit={t('create')}>
        <TextField label={t('name')} hint={t('nameHint')} name="name" maxLength={80} required />
        {!onAgentKey && <RoleField roles={roleSchema.options} />}
        <div className="grid grid-cols-2 gap-x-3 gap-y-1.5">
          <TextField label={t('onlyTags')} name="tags" />
          <TextField label={t('onlyGroups')} name="groups" />
          <p className="col-span-full text-xs text-muted">{t('scopeHint')}</p>
        </div>
      </Form>
    </Dialog>
  );
}
