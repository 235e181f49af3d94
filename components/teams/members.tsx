import { Plus, UserMinus } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { type Column, DataTable } from '@/components/patterns/data-table';
import { TextField } from '@/components/patterns/form';
import { FormButton } from '@/components/patterns/form-button';
import { Panel } from '@/components/patterns/panel';
import { useAction } from '@/components/patterns/use-action';
import { InviteButton } from '@/components/settings/invitations';
import { PersonEmail, PersonName } from '@/components/settings/person';
import { RoleField, RoleSelect } from '@/components/settings/role-field';
import { Badge } from '@/components/ui/badge';
import { IconButton } from '@/components/ui/button';
import { useApiMutation } from '@/lib/apps/console/queries';
import type { TeamMember } from '@/lib/control/access/teams/schema';
import { teamRoleSchema } from '@/lib/domain/access/roles';

export function Members({ team, members }: { team: string; members: TeamMember[] }) {
  const t = useTranslations();
  const confirm = useConfirm();
  const [update, removal] = [useApiMutation('setMember'), useAction('removeMember')];

  const remove = ({ id, name, groups }: TeamMember) =>
    confirm({
      title: t('team.confirmRemoveMember', { name, team }),
      text: t('team.confirmRemoveMemberText'),
      details: groups.length > 0 && <p>{t('team.returnsByGroup')}</p>,
      action: t('people.remove', { name }),
      danger: true,
      onConfirm: () => removal.run({ team, id }, t('team.memberRemoved', { name, team })),
    });
  const fromGroups: Column<TeamMember> = {
    header: t('team.fromGroup'),
    className: 'text-muted @max-2xl:hidden',
    cell: ({ groups }) => <span title={groups.join(', ')}>{groups.join(', ')}</span>,
  };
  const columns: Column<TeamMember>[] = [
    {
      header: t('auth.name'),
      cell: (member) => (
        <>
          <PersonName {...member} />{' '}
          {member.paused && (
            <span title={t('team.pausedHint')}>
              <Badge tone="warn">{t('team.paused')}</Badge>
            </span>
          )}
        </>
      ),
    },
    { header: t('auth.email'), className: 'text-muted @max-xl:hidden', cell: (member) => <PersonEmail {...member} /> },
    ...(members.some(({ groups }) => groups.length) ? [fromGroups] : []),
    {
      header: t('people.role'),
      className: 'w-33',
      cell: (member) => (
        <RoleSelect
          {...member}
          inTeam
          roles={teamRoleSchema.options}
          details={member.groups.length > 0 && <p>{t('team.overridesGroup')}</p>}
          change={(role) => update.mutateAsync({ team, id: member.id, role })}
        />
      ),
    },
    {
      header: t('common.actions'),
      hideHeader: true,
      className: 'w-14',
      cell: (member) => (
        <IconButton label={t('people.remove', { name: member.name })} icon={UserMinus} onClick={() => remove(member)} />
      ),
    },
  ];
  const title = t('team.members');
  const actions = (
    <>
      <AddMember team={team} />
      <InviteButton team={team} />
    </>
  );
  const empty = <p className="p-4 text-muted">{t('team.noMembers')}</p>;
  return (
    <Panel flush title={title} actions={actions}>
      <DataTable label={title} columns={columns} rows={members} rowKey={({ id }) => id} empty={empty} />
    </Panel>
  );
}

function AddMember({ team }: { team: string }) {
  const t = useTranslations();
  return (
    <FormButton
      operation="addMember"
      about={team}
      button={{ icon: Plus }}
      title={t('team.addMember')}
      description={t('team.addMemberText')}
      initial={{ email: '', role: 'viewer' }}
      toInput={({ email, role }) => ({ team, email, role: teamRoleSchema.parse(role) })}
    >
      {({ bind }) => (
        <>
          <TextField label={t('auth.email')} {...bind('email')} type="email" required />
          <RoleField inTeam roles={teamRoleSchema.options} {...bind('role')} />
        </>
      )}
    </FormButton>
  );
}
