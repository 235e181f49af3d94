import { Plus, Trash2 } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { type Column, DataTable } from '@/components/patterns/data-table';
import { TextField } from '@/components/patterns/form';
import { FormButton } from '@/components/patterns/form-button';
import { Panel } from '@/components/patterns/panel';
import { useAction } from '@/components/patterns/use-action';
import { RoleField, RoleSelect } from '@/components/settings/role-field';
import { useCan } from '@/components/shell/session';
import { IconButton } from '@/components/ui/button';
import { useApi, useApiMutation } from '@/lib/apps/console/queries';
import type { SignOnGroup } from '@/lib/control/access/teams/schema';
import { teamRoleSchema } from '@/lib/domain/access/roles';

export function SignOnGroups({ team, groups }: { team: string; groups: SignOnGroup[] }) {
  const t = useTranslations();
  const confirm = useConfirm();
  const mayMap = useCan()('setSignOnGroup');
  const hasSso = useApi('getSignIn', {}).data?.sso;
  const [update, removal] = [useApiMutation('setSignOnGroup'), useAction('removeSignOnGroup')];
  if (!groups.length && !(hasSso && mayMap)) return null;

  const remove = (name: string) =>
    confirm({
      title: t('people.confirmRemove', { name }),
      text: t('team.confirmRemoveGroupText'),
      action: t('people.remove', { name }),
      danger: true,
      onConfirm: () => removal.run({ team, group: name }, t('people.removed', { name })),
    });
  const columns: Column<SignOnGroup>[] = [
    {
      header: t('team.group'),
      cell: ({ group }) => (
        <span className="ident" title={group}>
          {group}
        </span>
      ),
    },
    {
      header: t('people.role'),
      className: 'w-33',
      cell: ({ group, role }) =>
        mayMap ? (
          <RoleSelect
            name={group}
            role={role}
            roles={teamRoleSchema.options}
            inTeam
            change={(next) => update.mutateAsync({ team, group, role: next })}
          />
        ) : (
          t(`roles.${role}.name`)
        ),
    },
    {
      header: t('common.actions'),
      hideHeader: true,
      className: 'w-14',
      cell: ({ group: name }) =>
        mayMap && <IconButton label={t('people.remove', { name })} icon={Trash2} onClick={() => remove(name)} />,
    },
  ];
  const title = t('team.groups');
  const empty = <p className="p-4 text-muted">{t('team.noGroups')}</p>;
  return (
    <Panel flush title={title} note={t('team.groupsNote')} actions={mayMap && <MapGroup team={team} />}>
      <DataTable label={title} columns={columns} rows={groups} rowKey={({ group }) => group} empty={empty} />
    </Panel>
  );
}

function MapGroup({ team }: { team: string }) {
  const t = useTranslations('team');
  return (
    <FormButton
      operation="setSignOnGroup"
      about={team}
      button={{ icon: Plus }}
      title={t('addGroup')}
      initial={{ group: '', role: 'viewer' }}
      toInput={({ group, role }) => ({ team, group, role: teamRoleSchema.parse(role) })}
    >
      {({ bind }) => (
        <>
          <TextField label={t('group')} hint={t('groupHint')} {...bind('group')} maxLength={256} required />
          <RoleField inTeam roles={teamRoleSchema.options} {...bind('role')} />
        </>
      )}
    </FormButton>
  );
}
