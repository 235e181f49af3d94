import type { ComponentProps, ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { useProgressToast } from '@/components/patterns/use-action';
import { useMe } from '@/components/shell/session';
import { Select, selectOptions } from '@/components/ui/input';
import { personRoleSchema, type Role, teamRoleSchema } from '@/lib/domain/access/roles';

/** The roles across the install to offer. `member` means nothing without teams, unless the person has it already. */
export function usePersonRoles(current?: Role) {
  const hasTeams = useMe().data?.has_teams;
  return personRoleSchema.options.filter((role) => role !== 'member' || hasTeams || role === current);
}

interface RoleSelectProps<Offered extends Role> {
  /** Whose role it is. */
  name: string;
  role: Offered;
  roles: Offered[];
  inTeam?: boolean;
  /** Added to the question that is asked before the change. */
  details?: ReactNode;
  change(role: Offered): Promise<unknown>;
}

function useRoleDescription(inTeam?: boolean): (role: Role) => string {
  const t = useTranslations();
  return (role) => {
    const teamRole = inTeam && teamRoleSchema.safeParse(role).data;
    return teamRole ? t(`team.may.${teamRole}`) : t(`roles.${role}.may`);
  };
}

/** A role in a row of a table. It asks first, because a lower role revokes keys, and that cannot be undone. */
export function RoleSelect<Offered extends Role>({
  name,
  role,
  roles,
  inTeam,
  details,
  change,
}: RoleSelectProps<Offered>) {
  const t = useTranslations();
  const confirm = useConfirm();
  const showProgress = useProgressToast();
  const describe = useRoleDescription(inTeam);
  const nameOf = (one: Role) => t(`roles.${one}.name`);
  function ask(next: Offered) {
    const values = { name, role: nameOf(next) };
    confirm({
      title: t('people.confirmRole', values),
      text: t(inTeam ? 'team.confirmRoleText' : 'people.confirmRoleText', { may: describe(next) }),
      details,
      action: t('people.changeRole'),
      onConfirm: () => showProgress(change(next), t('people.roleChanged', values)),
    });
  }
  return (
    <Select
      aria-label={t('people.roleOf', { name })}
      value={role}
      onChange={({ target }) => ask(target.value as Offered)}
    >
      {selectOptions<Role>(roles, nameOf)}
    </Select>
  );
}

/** A choice of roles, with what each role may do. */
export function RoleField({
  roles,
  inTeam,
  value,
  ...input
}: ComponentProps<'input'> & { roles: Role[]; inTeam?: boolean }) {
  const t = useTranslations();
  const describe = useRoleDescription(inTeam);
  return (
    <fieldset>
      <legend className="mb-1.5 font-medium">{t('people.role')}</legend>
      <div className="divide-y overflow-clip rounded-lg border border-edge">
        {roles.map((role) => (
          <label key={role} className="flex cursor-pointer items-center gap-2.5 px-3 py-2 has-checked:bg-accent-soft">
            <input type="radio" {...input} value={role} checked={role === value} className="shrink-0 accent-accent" />
            <span className="w-18 shrink-0 font-medium">{t(`roles.${role}.name`)}</span>
            <span className="text-xs text-muted">{describe(role)}</span>
          </label>
        ))}
      </div>
    </fieldset>
  );
}
