import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { bullets } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import { type RowSelection, SelectionBar } from '@/components/patterns/selection';
import { useAction, useProgressToast } from '@/components/patterns/use-action';
import { useTeams } from '@/components/teams/use-teams';
import { Button } from '@/components/ui/button';
import { Select, selectOptions } from '@/components/ui/input';
import { type LifecycleStage, stageSchema } from '@/lib/domain/skill/version';
import type { SkillRow } from './catalogue';

const MAX_NAMED = 12;

export function BulkActions(selection: RowSelection<SkillRow>) {
  const { chosen, hidden, clear } = selection;
  const tRoot = useTranslations();
  const t = useTranslations('bulk');
  const confirm = useConfirm();
  const showProgress = useProgressToast();
  const change = useAction('switchSkills');
  const teams = useTeams('operate');
  const leftOut = hidden > 0 && <Notice tone="warn" title={t('hidden', { count: hidden })} />;
  const namesFor = (enabled: boolean) =>
    chosen.filter((row) => row.enabled !== enabled && (row.version || row.rollout)).map(({ name }) => name);

  function turn(skills: string[], enabled: boolean, reason?: string, undo?: () => void) {
    change.run({ skills, enabled, reason }, t(enabled ? 'turnedOn' : 'turnedOff', { count: skills.length }), undo);
    clear();
  }
  function ask(enabled: boolean) {
    const skills = namesFor(enabled);
    const others = new Set(
      enabled ? [] : chosen.flatMap(({ dependents }) => dependents).filter((name) => !skills.includes(name)),
    );
    confirm({
      title: t(enabled ? 'confirmOn' : 'confirmOff', { count: skills.length }),
      text: t('affected', { count: others.size }),
      details: (
        <>
          <div className="ident empty:hidden">{bullets([...others].slice(0, MAX_NAMED))}</div>
          {leftOut}
        </>
      ),
      action: t(enabled ? 'on' : 'off'),
      danger: !enabled,
      askReason: true,
      onConfirm: (reason) => turn(skills, enabled, reason, () => turn(skills, !enabled)),
    });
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
