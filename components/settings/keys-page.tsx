'use client';

import { KeyRound, Plus } from 'lucide-react';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { type Column, DataTable } from '@/components/patterns/data-table';
import { EmptyState } from '@/components/patterns/empty-state';
import { Form, TextField } from '@/components/patterns/form';
import { Loaded } from '@/components/patterns/loaded';
import { Panel } from '@/components/patterns/panel';
import { Time } from '@/components/patterns/time';
import { useReport } from '@/components/patterns/use-error-text';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { Dialog } from '@/components/ui/dialog';
import { useApi, useApiChange } from '@/lib/client/queries';
import { roleSchema } from '@/lib/core/roles';
import type { Key } from '@/lib/features/access/schema';
import { RoleField } from './role-field';
import { SecretDialog } from './secret-dialog';

export function KeysPage() {
  const t = useTranslations();
  const [creating, setCreating] = useState(false);
  const keys = useApi('listKeys', {});
  const columns: Column<Key>[] = [
    {
      header: t('keys.name'),
      cell: (key) => <span className={key.revoked_at ? 'text-muted' : 'font-medium'}>{key.name}</span>,
    },
    {
      header: t('keys.key'),
      className: 'w-40 text-muted @max-xl:hidden',
      cell: (key) => <code className="ident">{key.prefix}…</code>,
    },
    { header: t('people.role'), className: 'w-24', cell: (key) => t(`roles.${key.role}.name`) },
    { header: t('keys.createdBy'), className: 'text-muted @max-4xl:hidden', cell: (key) => key.created_by },
    {
      header: t('keys.created'),
      className: 'w-28 text-muted @max-4xl:hidden',
      cell: (key) => <Time at={key.created_at} />,
    },
    {
      header: t('keys.lastUsed'),
      className: 'w-28 text-muted @max-2xl:hidden',
      cell: (key) => (key.last_used_at ? <Time at={key.last_used_at} /> : t('keys.never')),
    },
    {
      header: t('common.actions'),
      unlabelled: true,
      className: 'w-24 text-right',
      cell: (key) => (key.revoked_at ? <Badge>{t('keys.revoked')}</Badge> : <Revoke id={key.id} name={key.name} />),
    },
  ];
  const create = (
    <Button variant="primary" icon={Plus} onClick={() => setCreating(true)}>
      {t('keys.create')}
    </Button>
  );
  const empty = <EmptyState icon={KeyRound} title={t('keys.empty')} text={t('keys.emptyText')} />;
  return (
    <Panel flush title={t('nav.keys')} note={t('keys.note')} actions={create}>
      <Loaded query={keys}>
        {({ items }) => (
          <DataTable label={t('nav.keys')} columns={columns} rows={items} rowKey={({ id }) => id} empty={empty} />
        )}
      </Loaded>
      {creating && <CreateKey onClose={() => setCreating(false)} />}
    </Panel>
  );
}

function CreateKey({ onClose }: { onClose: () => void }) {
  const t = useTranslations('keys');
  const creation = useApiChange('createKey');
  if (creation.data) {
    return (
      <SecretDialog
        title={t('ready')}
        text={t('readyText')}
        label={t('key')}
        secret={creation.data.key}
        onClose={onClose}
      />
    );
  }
  return (
    <Dialog title={t('create')} onClose={onClose}>
      <Form
        onSubmit={(read) => creation.mutate({ name: read('name'), role: roleSchema.parse(read('role')) })}
        onCancel={onClose}
        change={creation}
        submit={t('create')}
      >
        <TextField label={t('name')} hint={t('nameHint')} name="name" maxLength={80} required />
        <RoleField roles={roleSchema.options} />
      </Form>
    </Dialog>
  );
}

function Revoke({ id, name }: Pick<Key, 'id' | 'name'>) {
  const t = useTranslations('keys');
  const confirm = useConfirm();
  const report = useReport();
  const revocation = useApiChange('revokeKey');
  const revoke = () =>
    confirm({
      title: t('confirmRevoke', { name }),
      text: t('confirmRevokeText'),
      typed: name,
      action: t('revoke'),
      danger: true,
      onConfirm: () => report(revocation.mutateAsync({ id }), () => t('revokedKey', { name })),
    });
  return (
    <Button size="small" onClick={revoke}>
      {t('revoke')}
    </Button>
  );
}
