import { Users } from 'lucide-react';
import { useState } from 'react';
import { toast } from 'sonner';
import { useTranslations } from 'use-intl';
import { Form } from '@/components/patterns/form';
import { useCan, useMe } from '@/components/shell/session';
import { TeamField } from '@/components/teams/team-field';
import { useTeams } from '@/components/teams/use-teams';
import { Button } from '@/components/ui/button';
import { Checkbox } from '@/components/ui/checkbox';
import { Dialog } from '@/components/ui/dialog';
import { useApiMutation, useSkills } from '@/lib/apps/console/queries';
import type { SkillSummary } from '@/lib/control/registry/schema';

export function TeamButton({ skill }: { skill: SkillSummary }) {
  const t = useTranslations('team');
  const [isOpen, setOpen] = useState(false);
  const [hasTeams, can] = [useMe().data?.has_teams, useCan()];
  if (!hasTeams || !can('updateSkill', skill)) return null;
  return (
    <>
      <Button icon={Users} onClick={() => setOpen(true)}>
        {t('label')}
      </Button>
      {isOpen && <TeamDialog skill={skill} onClose={() => setOpen(false)} />}
    </>
  );
}

function TeamDialog({ skill, onClose }: { skill: SkillSummary; onClose(): void }) {
  const t = useTranslations('ownership');
  const { name } = skill;
  // Only what was edited is sent, so that a change by someone else in the meantime stays.
  const [team, setTeam] = useState<string>();
  const [shared, setShared] = useState<string[]>();
  const [owner, sharedWith] = [team ?? skill.team ?? '', shared ?? skill.shared_with];
  const others = useTeams().filter((one) => one !== owner);
  const callers = useSkills().data?.filter(({ dependencies }) => dependencies.includes(name)) ?? [];
  const update = useApiMutation('updateSkill');
  function labelOf(other: string): string {
    const skills = callers.filter((caller) => caller.team === other).map((caller) => caller.name);
    return skills.length ? t('usedBy', { team: other, skills: skills.slice(0, 3).join(', ') }) : other;
  }
  function onSuccess() {
    toast.success(t('saved', { name }));
    onClose();
  }
  const save = () => update.mutate({ name, team: team === '' ? null : team, shared_with: shared }, { onSuccess });
  return (
    <Dialog title={t('title', { name })} description={t('text')} onClose={onClose}>
      <Form onSubmit={save} onCancel={onClose} mutation={update} submit={t('save')}>
        <TeamField permission="operate" value={owner} onChange={setTeam} />
        {others.length > 0 && (
          <fieldset className="space-y-1">
            <legend className="mb-1.5 font-medium">{t('sharedWith')}</legend>
            {others.map((other) => (
              <Checkbox
                key={other}
                label={labelOf(other)}
                checked={sharedWith.includes(other)}
                onChange={({ target }) =>
                  setShared(target.checked ? [...sharedWith, other] : sharedWith.filter((one) => one !== other))
                }
              />
            ))}
            <p className="text-xs text-muted">{t('sharedHint')}</p>
          </fieldset>
        )}
      </Form>
    </Dialog>
  );
}
