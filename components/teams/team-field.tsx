import { useEffect } from 'react';
import { useTranslations } from 'use-intl';
import { useCan } from '@/components/shell/session';
import { Field } from '@/components/ui/field';
import { Select, selectOptions } from '@/components/ui/input';
import type { Permission } from '@/lib/domain/access/roles';
import { INSTALL } from '@/lib/domain/access/team';
import { useTeams } from './use-teams';

interface TeamFieldProps {
  /** Only the teams in which the person has this permission are offered. */
  permission: Permission;
  /** '' stands for no team. */
  value: string;
  onChange(team: string): void;
  hint?: string;
}

/** Chooses the team that something belongs to. An install without teams shows nothing. */
export function TeamField({ permission, value, onChange, hint }: TeamFieldProps) {
  const t = useTranslations('team');
  const teams = useTeams(permission);
  const mayHaveNone = useCan()(permission, INSTALL);
  const [first] = teams;
  useEffect(() => {
    if (!value && !mayHaveNone && first) onChange(first);
  }, [value, mayHaveNone, first, onChange]);
  if (!first) return null;
  return (
    <Field label={t('label')} hint={hint}>
      {(control) => (
        <Select {...control} value={value} onChange={({ target }) => onChange(target.value)}>
          {mayHaveNone && <option value="">{t('none')}</option>}
          {selectOptions(teams)}
        </Select>
      )}
    </Field>
  );
}

type TeamChoice = Pick<TeamFieldProps, 'value' | 'onChange'>;

export function NewSkillsTeamField(choice: TeamChoice) {
  const t = useTranslations('ownership');
  return <TeamField permission="test" hint={t('newSkillsHint')} {...choice} />;
}

export function ServerTeamField(choice: TeamChoice) {
  const t = useTranslations('ownership');
  return <TeamField permission="administer" hint={t('serverHint')} {...choice} />;
}
