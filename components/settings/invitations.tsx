import { UserPlus } from 'lucide-react';
import { useTranslations } from 'use-intl';
import type { Column } from '@/components/patterns/data-table';
import { Form, TextField } from '@/components/patterns/form';
import { Panel } from '@/components/patterns/panel';
import { QueryTable } from '@/components/patterns/query-table';
import { Time } from '@/components/patterns/time';
import { useAction } from '@/components/patterns/use-action';
import { usePersistedForm } from '@/components/patterns/use-persisted-form';
import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { Button } from '@/components/ui/button';
import { Dialog } from '@/components/ui/dialog';
import { useApi, useApiMutation } from '@/lib/apps/console/queries';
import type { Invitation, IssuedLink } from '@/lib/control/access/schema';
import { personRoleSchema } from '@/lib/domain/access/roles';
import { RoleField } from './role-field';
import { LinkDialog } from './secret-dialog';

export function InviteButton() {
  const t = useTranslations('people');
  const form = usePersistedForm('new invitation', { email: '', role: 'viewer' });
  const [link, setLink, forgetLink] = usePersistedState<IssuedLink | null>('new invitation link', null);
  const invite = useApiMutation('createInvitation');
  function close() {
    form.close();
    invite.reset();
  }
  function create() {
    const { role, email } = form.values;
    // Unlike a callback of `mutate`, this also runs after the person has left the page. The form shows any error.
    invite
      .mutateAsync({ role: personRoleSchema.parse(role), email: email || undefined })
      .then(setLink)
      .then(close, () => {});
  }
  return (
    <>
      <Button variant="primary" icon={UserPlus} onClick={() => form.set({})}>
        {t('invite')}
      </Button>
      {form.isOpen && !link && (
        <Dialog title={t('invite')} description={t('inviteText')} onClose={close}>
          <Form onSubmit={create} onCancel={close} mutation={invite} submit={t('createLink')}>
            <TextField label={t('inviteEmail')} hint={t('inviteEmailHint')} {...form.bind('email')} type="email" />
            <RoleField roles={personRoleSchema.options} {...form.bind('role')} />
          </Form>
        </Dialog>
      )}
      {link && <LinkDialog title={t('invitationReady')} link={link} onClose={forgetLink} />}
    </>
  );
}

export function Invitations() {
  const t = useTranslations();
  const invitations = useApi('listInvitations', {});
  const revoke = useAction('revokeInvitation');
  const columns: Column<Invitation>[] = [
    {
      header: t('people.invited'),
      cell: ({ email }) => email ?? <span className="text-muted">{t('people.anyone')}</span>,
    },
    {
      header: t('people.expires'),
      className: 'w-32 text-muted @max-xl:hidden',
      cell: (row) => <Time at={row.expires_at} />,
    },
    { header: t('people.role'), className: 'w-22 @xl:w-28', cell: ({ role }) => t(`roles.${role}.name`) },
    {
      header: t('common.actions'),
      hideHeader: true,
      className: 'w-27 text-right',
      cell: ({ id }) => (
        <Button size="small" onClick={() => revoke.run({ id }, t('people.withdrawn'))}>
          {t('people.withdraw')}
        </Button>
      ),
    },
  ];
  const title = t('people.invitations');
  const empty = <p className="p-4 text-muted">{t('people.noInvitations')}</p>;
  return (
    <Panel flush title={title}>
      <QueryTable query={invitations} label={title} columns={columns} empty={empty} />
    </Panel>
  );
}
