import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Time } from '@/components/patterns/time';
import { useAction } from '@/components/patterns/use-action';
import { Select } from '@/components/ui/input';
import { useApi } from '@/lib/apps/console/queries';
import type { SkillSummary } from '@/lib/control/registry/schema';
import { type LifecycleStage, stageSchema } from '@/lib/domain/skill/version';

export function StageSelect({ skill }: { skill: SkillSummary }) {
  const t = useTranslations();
  const confirm = useConfirm();
  const update = useAction('updateSkill');
  const { name, stage: current, version, folder_gone } = skill;
  const mayArchive = current === 'deprecated' || current === 'archived' || folder_gone || version === null;
  function ask(stage: LifecycleStage) {
    const values = { name, stage: t(`skill.stages.${stage}`) };
    confirm({
      title: t('stage.confirm', values),
      text: t(`stage.meanings.${stage}`),
      details: stage !== 'live' && <Callers skill={skill} />,
      action: t('stage.change'),
      askReason: true,
      onConfirm: (reason) => update.run({ name, stage, reason }, t('stage.changed', values)),
    });
  }
  return (
    <Select
      aria-label={t('stage.label')}
      value={current}
      onChange={(event) => ask(event.target.value as LifecycleStage)}
    >
      {stageSchema.options.map((stage) => (
        <option key={stage} value={stage} disabled={stage === 'archived' && !mayArchive}>
          {t(`skill.stages.${stage}`)}
        </option>
      ))}
    </Select>
  );
}

export function Callers({ skill: { name, dependents } }: { skill: SkillSummary }) {
  const t = useTranslations('stage');
  const callers = useApi('listCallers', { name });
  return (
    <Loaded query={callers} skeleton={null}>
      {({ items }) => (
        <Notice
          tone={items.length || dependents.length ? 'warn' : 'neutral'}
          title={t(items.length ? 'stillCalled' : 'notCalled')}
        >
          {items.map(({ caller, nested, calls, last_at }) => (
            <p key={`${caller} ${nested}`}>
              {t(nested ? 'callerNested' : 'caller', { caller: caller ?? '–', calls })} <Time at={last_at} />
            </p>
          ))}
          {dependents.length > 0 && <p>{t('dependents', { names: dependents.join(', ') })}</p>}
        </Notice>
      )}
    </Loaded>
  );
}
