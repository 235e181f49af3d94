import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { NameList } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import { useAction } from '@/components/patterns/use-action';
import { useCan } from '@/components/shell/session';
import { Button } from '@/components/ui/button';
import { Disclosure } from '@/components/ui/disclosure';
import { useApi } from '@/lib/apps/console/queries';
import type { SkillSummary } from '@/lib/control/registry/schema';
import { SkillLinks } from './skill-link';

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
      details: <NameList names={names} />,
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
      <SkillLinks names={skills.map(({ name }) => name)} className="mt-2" />
    </Disclosure>
  );
}
