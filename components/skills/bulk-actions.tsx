import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { Notice } from '@/components/patterns/notice';
import { type RowSelection, SelectionBar } from '@/components/patterns/selection';
import { useProgressToast } from '@/components/patterns/use-action';
import { useTeams } from '@/components/teams/use-teams';
import { Button } from '@/components/ui/button';
import { Select, selectOptions } from '@/components/ui/input';
import { useApiMutation } from '@/lib/apps/console/queries';
import { type LifecycleStage, stageSchema } from '@/lib/domain/skill/version';
import type { SkillRow } from './catalogue';
import { callersOutside, useBulkSwitch } from './use-bulk-switch';

export function BulkActions(selection: RowSelection<SkillRow>) {
  const { chosen, hidden, clear } = selection;
  const tRoot = useTranslations();
  const t = useTranslations('bulk');
  const confirm = useConfirm();
  const showProgress = useProgressToast();
  const bulkSwitch = useBulkSwitch(clear);
  const change = useApiMutation('switchSkills');
  const teams = useTeams('operate');
  const leftOut = hidden > 0 && <Notice tone="warn" title={t('hidden', { count: hidden })} />;
  const namesFor = (enabled: boolean) =>
    chosen.filter((row) => row.enabled !== enabled && (row.version || row.rollout)).map(({ name }) => name);

  function ask(enabled: boolean) {
    const skills = namesFor(enabled);
    bulkSwitch.ask(skills, enabled, enabled ? [] : callersOutside(skills, chosen), leftOut);
  }
  function askToStage(stage: LifecycleStage) {
    const names = { count: chosen.length, stage: tRoot(`skill.stages.${stage}`) };
    confirm({
      title: t('confirmStage', names),
      text: tRoot(`stage.meanings.${stage}`),
      details: leftOut,
      action: tRoot('stage.change'),
      askReason: true,
      onConfirm: (reason) =>
        showProgress(
          change.mutateAsync({ skills: chosen.map(({ name }) => name), stage, reason }).then(clear),
          t('staged', names),
        ),
    });
  }
  function askToMove(team: string) {
    const names = { count: chosen.length, team };
    confirm({
      title: tRoot('ownership.confirmMove', names),
      text: tRoot('ownership.moveText'),
      details: leftOut,
      action: tRoot('ownership.move'),
      onConfirm: () =>
        showProgress(
          change.mutateAsync({ skills: chosen.map(({ name }) => name), team }).then(clear),
          tRoot('ownership.moved', names),
        ),
    });
  }

  return (
    <SelectionBar {...selection}>
      {[true, false].map((enabled) => (
        <Button key={String(enabled)} disabled={!namesFor(enabled).length} onClick={() => ask(enabled)}>
          {t(enabled ? 'on' : 'off')}
        </Button>
      ))}
      <Select
        aria-label={tRoot('stage.change')}
        value=""
        onChange={({ target }) => askToStage(target.value as LifecycleStage)}
      >
        <option value="" disabled>
          {tRoot('stage.change')}
        </option>
        {selectOptions(stageSchema.options, (stage) => tRoot(`skill.stages.${stage}`))}
      </Select>
      {teams.length > 0 && (
        <Select aria-label={tRoot('ownership.move')} value="" onChange={({ target }) => askToMove(target.value)}>
          <option value="" disabled>
            {tRoot('ownership.move')}
          </option>
          {selectOptions(teams)}
        </Select>
      )}
    </SelectionBar>
  );
}
