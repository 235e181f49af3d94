'use client';

import { KeyRound, Trash2 } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import type { Column } from '@/components/patterns/data-table';
import { Panel } from '@/components/patterns/panel';
import { QueryTable } from '@/components/patterns/query-table';
import { Time } from '@/components/patterns/time';
import { useAction, useErrorToast } from '@/components/patterns/use-action';
import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { useMe } from '@/components/shell/session';
import { ButtonLink, IconButton } from '@/components/ui/button';
import { useApi, useApiMutation } from '@/lib/apps/console/queries';
import type { IssuedLink, ListedPerson, Person } from '@/lib/control/access/schema';
import { routes } from '@/lib/domain/console-routes';
import { Grants } from './grants';
import { Invitations, InviteButton } from './invitations';
import { PersonEmail, PersonName } from './person';
import { RoleSelect, usePersonRoles } from './role-field';
import { LinkDialog } from './secret-dialog';

export function PeoplePage() {
  const t = useTranslations();
  const me = useMe().data;
  const people = useApi('listPeople', {});
  const teams: Column<ListedPerson> = {
    header: t('team.list'),
    className: '@max-2xl:hidden',
    cell: (person) => {
      const text = person.teams.map(({ team, role }) => `${team} (${t(`roles.${role}.name`)})`).join(', ');
      return <span title={text}>{text}</span>;
    },
  };
  const columns: Column<ListedPerson>[] = [
    { header: t('auth.name'), cell: (person) => <PersonName {...person} /> },
    { header: t('auth.email'), className: 'text-muted @max-xl:hidden', cell: (person) => <PersonEmail {...person} /> },
    ...(me?.has_teams ? [teams] : []),
    {
      header: t('people.joined'),
      className: 'w-32 text-muted @max-3xl:hidden',
      cell: (row) => <Time at={row.created_at} />,
    },
    { header: t('people.role'), className: 'w-33', cell: (person) => <InstallRole person={person} /> },
    { header: t('common.actions'), hideHeader: true, className: 'w-22', cell: (person) => <Actions person={person} /> },
  ];
  const actions = (
    <>
      {!me?.has_teams && (
        <ButtonLink variant="ghost" href={routes.teams()}>
          {t('team.setUp')}
        </ButtonLink>
      )}
      <InviteButton />
    </>
  );
  return (
    <>
      <Panel flush title={t('nav.people')} note={t('people.note')} actions={actions}>
        <QueryTable query={people} label={t('nav.people')} columns={columns} empty={null} />
      </Panel>
      <Invitations />
      <Grants />
    </>
  );
}

function InstallRole({ person: { id, name, role } }: { person: Person }) {
  const update = useApiMutation('updatePerson');
  const roles = usePersonRoles(role);
  return <RoleSelect name={name} role={role} roles={roles} change={(next) => update.mutateAsync({ id, role: next })} />;
}

function Actions({ person: { id, name, email } }: { person: Person }) {
  const t = useTranslations('people');
  const confirm = useConfirm();
  const showError = useErrorToast();
  const reset = useApiMutation('createResetLink');
  const removal = useAction('removePerson');
  const [link, setLink, forgetLink] = usePersistedState<IssuedLink | null>(`reset link ${id}`, null);
  const makeLink = () => reset.mutateAsync({ id }).then(setLink, showError);
  const remove = () =>
    confirm({
      title: t('confirmRemove', { name }),
      text: t('confirmRemoveText'),
      typeToConfirm: email,
      action: t('remove', { name }),
      danger: true,
      onConfirm: () => removal.run({ id }, t('removed', { name })),
    });
  return (
    <div className="flex justify-end">
      <IconButton label={t('resetLink', { name })} icon={KeyRound} busy={reset.isPending} onClick={makeLink} />
      <IconButton label={t('remove', { name })} icon={Trash2} onClick={remove} />
      {link && <LinkDialog title={t('resetLink', { name })} link={link} onClose={forgetLink} />}
    </div>
  );
}
