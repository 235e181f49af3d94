import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { bullets } from '@/components/patterns/facts';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Time } from '@/components/patterns/time';
import { useAction } from '@/components/patterns/use-action';
import { useCan } from '@/components/shell/session';
import { Button } from '@/components/ui/button';
import { Disclosure } from '@/components/ui/disclosure';
import { Select } from '@/components/ui/input';
import { useApi } from '@/lib/apps/console/queries';
import type { SkillSummary } from '@/lib/control/registry/schema';
import { type LifecycleStage, stageSchema } from '@/lib/domain/skill/version';
import { SkillLink } from './skill-link';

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

export function MissingFoldersNotice({ skills }: { skills: SkillSummary[] }) {
  const t = useTranslations('stage');
  const can = useCan();
  const confirm = useConfirm();
  const archive = useAction('archiveSkills');
  const names = skills.filter(({ folder_gone }) => folder_gone).map(({ name }) => name);
  const mayOperate = names.every((name) => can('operate', name));
  const count = names.length;
  if (!count) return null;
  const ask = () =>
    confirm({
      title: t('confirmArchive', { count }),
      text: t('meanings.archived'),
      details: <div className="ident max-h-48 overflow-y-auto">{bullets(names)}</div>,
      action: t('archive'),
      askReason: true,
      onConfirm: (reason) => archive.run({ skills: names, reason }, t('archived', { count })),
    });
  return (
    <Notice tone="warn" title={t('gone', { count })}>
      <p className="ident line-clamp-2">{names.join(', ')}</p>
      {mayOperate && <Button onClick={ask}>{t('archive')}</Button>}
    </Notice>
  );
}

export function Archived() {
  const t = useTranslations('stage');
  const skills = useApi('listSkills', { archived: true }).data?.items ?? [];
  if (!skills.length) return null;
  return (
    <Disclosure summary={t('archivedList', { count: skills.length })} summaryClassName="text-muted">
      <div className="mt-2 flex flex-wrap gap-x-4 gap-y-2">
        {skills.map(({ name }) => (
          <SkillLink key={name} name={name} />
        ))}
      </div>
    </Disclosure>
  );
}
