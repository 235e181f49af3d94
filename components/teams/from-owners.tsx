import { toast } from 'sonner';
import { useTranslations } from 'use-intl';
import { TextField } from '@/components/patterns/form';
import { FormButton } from '@/components/patterns/form-button';
import { Notice } from '@/components/patterns/notice';
import { Checkbox } from '@/components/ui/checkbox';
import { useApi } from '@/lib/apps/console/queries';
import { type SkillOwner, spellingKey } from '@/lib/control/access/teams/schema';
import { sumOf } from '@/lib/util/collections';
import { useTeams } from './use-teams';

/** What the admin has changed of the suggestions, by owner. */
type OwnerEdits = Record<string, { name?: string; isLeftOut?: boolean }>;

const keyOf = ({ spellings }: SkillOwner): string => `owner ${spellingKey(spellings[0] ?? '')}`;

export function TeamsFromOwners() {
  const t = useTranslations('team.owners');
  const owners = useApi('listOwners', {}).data?.items ?? [];
  const existing = new Set(useTeams().map(spellingKey));
  if (!owners.length) return null;

  const planOf = (edits: OwnerEdits) =>
    owners
      .filter((owner) => !edits[keyOf(owner)]?.isLeftOut)
      .map((owner) => ({ name: edits[keyOf(owner)]?.name ?? owner.team, skills: owner.skills }));
  return (
    <FormButton
      operation="createTeamsFromOwners"
      title={t('title')}
      description={t('text')}
      submit={t('submit')}
      initial={{} as OwnerEdits}
      toInput={(edits) => ({ teams: planOf(edits) })}
      onDone={({ created, moved, skipped }) => {
        toast.success(t('done', { teams: created.length, skills: moved.length }));
        if (skipped.length) toast.warning(t('skipped', { names: skipped.join(', ') }));
      }}
    >
      {({ values: edits, set }) => {
        const plan = planOf(edits);
        const names = new Set(plan.map(({ name }) => spellingKey(name)).filter((key) => key && !existing.has(key)));
        return (
          <>
            {owners.map((owner) => {
              const key = keyOf(owner);
              const { name = owner.team, isLeftOut } = edits[key] ?? {};
              return (
                <fieldset key={key} className="grid items-start gap-x-4 gap-y-1 border-b pb-4 sm:grid-cols-2">
                  <div className="min-w-0 wrap-anywhere">
                    <Checkbox
                      label={owner.spellings.join(' · ')}
                      checked={!isLeftOut}
                      onChange={({ target }) => set({ [key]: { name, isLeftOut: !target.checked } })}
                    />
                    <p className="line-clamp-2 pl-6 text-xs text-muted" title={owner.skills.join(', ')}>
                      {t('skills', { count: owner.skills.length, names: owner.skills.join(', ') })}
                    </p>
                  </div>
                  {!isLeftOut && (
                    <TextField
                      label={t('team')}
                      hint={existing.has(spellingKey(name)) ? t('exists') : undefined}
                      name={`teams.${plan.findIndex(({ skills }) => skills === owner.skills)}.name`}
                      value={name}
                      onChange={({ target }) => set({ [key]: { name: target.value } })}
                      maxLength={60}
                      required
                    />
                  )}
                </fieldset>
              );
            })}
            <Notice
              tone="neutral"
              title={t('summary', { teams: names.size, skills: sumOf(plan.map(({ skills }) => skills.length)) })}
            />
          </>
        );
      }}
    </FormButton>
  );
}
