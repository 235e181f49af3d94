import { useTranslations } from 'use-intl';
import { bullets } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import { useNames } from '@/components/patterns/use-names';
import type { Finding } from '@/lib/domain/skill/lint';

export function Findings({ findings }: { findings: Finding[] }) {
  const t = useTranslations('lint');
  const fieldName = useNames('fields');
  return [true, false].map((isStrong) => {
    const list = bullets(
      findings
        .filter(({ strong }) => strong === isStrong)
        .map(({ rule, field, detail }) => t(rule, { field: fieldName(field), detail })),
    );
    return (
      list && (
        <Notice key={String(isStrong)} tone={isStrong ? 'bad' : 'accent'} title={t(isStrong ? 'strong' : 'advice')}>
          {list}
        </Notice>
      )
    );
  });
}
