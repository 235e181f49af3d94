import { UserPlus } from 'lucide-react';
import { useTranslations } from 'use-intl';
import type { Column } from '@/components/patterns/data-table';
import { TextField } from '@/components/patterns/form';
import { FormButton } from '@/components/patterns/form-button';
import { Panel } from '@/components/patterns/panel';
import { QueryTable } from '@/components/patterns/query-table';
import { Time } from '@/components/patterns/time';
import { useAction } from '@/components/patterns/use-action';
import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { TeamField } from '@/components/teams/team-field';
import { useTeamColumn } from '@/components/teams/use-team-column';
import { Button } from '@/components/ui/button';
import { useApi } from '@/lib/apps/console/queries';
import type { Invitation, IssuedLink } from '@/lib/control/access/schema';
import { personRoleSchema, teamRoleSchema } from '@/lib/domain/access/roles';
import { RoleField, usePersonRoles } from './role-field';
import { LinkDialog } from './secret-dialog';

/** Invites to one team. Without `team`, the admin chooses between a team and the whole install. */
export function InviteButton({ team: fixed }: { team?: string }) {
  const t = useTranslations('people');
  const installRoles = usePersonRoles();
  const [link, setLink, forgetLink] = usePersistedState<IssuedLink | null>(`new invitation link ${fixed ?? ''}`, null);
  return (
    <>
      <FormButton
        operation="createInvitation"
        about={fixed}
        button={{ variant: 'primary', icon: UserPlus }}
        title={t('invite')}
        description={t('inviteText')}
        submit={t('createLink')}
        initial={{ email: '', role: 'viewer', team: fixed ?? '' }}
        toInput={({ email, role, team }) => ({
          role: personRoleSchema.parse(role),
          email: email || undefined,
          team: team || undefined,
        })}
        onDone={setLink}
      >
        {({ values: { team, role }, bind, set }) => (
          <>
            <TextField label={t('inviteEmail')} hint={t('inviteEmailHint')} {...bind('email')} type="email" />
            {!fixed && (
              <TeamField
                permission="administer"
                hint={t(team ? 'inviteToTeam' : 'inviteToInstall')}
                value={team}
                onChange={(team) => set({ team, role: role === 'member' ? 'viewer' : role })}
              />
            )}
            <RoleField inTeam={Boolean(team)} roles={team ? teamRoleSchema.options : installRoles} {...bind('role')} />
          </>
        )}
      </FormButton>
      {link && <LinkDialog title={t('invitationReady')} link={link} onClose={forgetLink} />}
    </>
  );
}

/** The open invitations: all of them, or one team's. */
export function Invitations({ team }: { team?: string }) {
  const t = useTranslations();
  const invitations = useApi('listInvitations', {});
  const items = invitations.data?.items.filter((one) => !team || one.team === team);
  const teamColumn = useTeamColumn<Invitation>();
  const revoke = useAction('revokeInvitation');
  const columns: Column<Invitation>[] = [
    {
      header: t('people.invited'),
      cell: ({ email }) => email ?? <span className="text-muted">{t('people.anyone')}</span>,
    },
    ...(team ? [] : teamColumn),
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
      <QueryTable query={{ ...invitations, data: items && { items } }} label={title} columns={columns} empty={empty} />
    </Panel>
  );
}
