import type { ComponentProps } from 'react';
import { useTranslations } from 'use-intl';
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
  onChange(role: Offered): void;
}

/** A role in a row of a table. */
export function RoleSelect<Offered extends Role>({ name, role, roles, onChange }: RoleSelectProps<Offered>) {
  const t = useTranslations();
  return (
    <Select
      aria-label={t('people.roleOf', { name })}
      value={role}
      onChange={({ target }) => onChange(target.value as Offered)}
    >
      {selectOptions<Role>(roles, (one) => t(`roles.${one}.name`))}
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
  function describe(role: Role): string {
    const teamRole = inTeam && teamRoleSchema.safeParse(role).data;
    return teamRole ? t(`team.may.${teamRole}`) : t(`roles.${role}.may`);
  }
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
