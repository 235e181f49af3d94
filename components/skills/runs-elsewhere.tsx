import { useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { Time } from '@/components/patterns/time';
import { useApi } from '@/lib/apps/console/queries';

/** Says where a skill that SkillOps cannot call comes from. */
export function RunsElsewhere({ name }: { name: string }) {
  const t = useTranslations();
  const { data, error } = useApi('listFunctions', { skill: name });
  if (!data && !error) return null;
  const source = data?.items[0];
  if (!source)
    return (
      <Notice tone="neutral" title={t('skill.elsewhere')}>
        {t('skill.elsewhereText')}
      </Notice>
    );
  return (
    <Notice tone="neutral" title={t('functions.source')}>
      <p>{t('functions.sourceText')}</p>
      <p className="text-muted">
        {t.rich('functions.lastChange', { key: source.changed_by, time: () => <Time at={source.changed_at} /> })}
      </p>
    </Notice>
  );
}
