import { useTranslations } from 'use-intl';
import type { Column } from '@/components/patterns/data-table';
import { bullets, Facts } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import { useServerText } from '@/components/patterns/use-server-text';
import { Badge, type Tone } from '@/components/ui/badge';
import { Dialog } from '@/components/ui/dialog';
import type { OperationSummary } from '@/lib/control/sources/openapi/schema';

const TONES: Record<OperationSummary['change'], Tone> = {
  new: 'neutral',
  changed: 'accent',
  same: 'neutral',
  waiting: 'neutral',
  unusable: 'bad',
};

export function useOperationColumns(onOpen: (operation: OperationSummary) => void): Column<OperationSummary>[] {
  const t = useTranslations('openapi');
  const serverText = useServerText();
  return [
    {
      header: t('skill'),
      cell: (row) => (
        <button
          type="button"
          data-opens-row
          className="ident block max-w-full truncate rounded font-medium"
          onClick={() => onOpen(row)}
        >
          {row.skill}
        </button>
      ),
    },
    {
      header: t('request'),
      className: '@max-4xl:hidden',
      cell: ({ method, path }) => <span className="ident text-muted">{`${method} ${path}`}</span>,
    },
    {
      header: t('summary'),
      className: '@max-2xl:hidden',
      cell: ({ summary, reason }) => <span className="text-muted">{reason ? serverText(reason) : summary}</span>,
    },
    {
      header: t('notes'),
      className: 'w-32 @xl:w-72',
      cell: ({ change, breaking, warnings }) => (
        <span className="flex gap-1">
          {breaking ? (
            <Badge tone="bad">{t('breaking')}</Badge>
          ) : (
            <Badge tone={TONES[change]}>{t(`changes.${change}`)}</Badge>
          )}
          {warnings.map(({ kind }) => (
            <Badge key={kind} tone="warn" className="min-w-0 shrink">
              {t(`badges.${kind}`)}
            </Badge>
          ))}
        </span>
      ),
    },
  ];
}

export function OperationDetails({ operation, onClose }: { operation: OperationSummary; onClose(): void }) {
  const t = useTranslations('openapi');
  const serverText = useServerText();
  const tCommon = useTranslations('common');
  const { skill, summary, method, path, host, tags, secrets, reason, breaking, warnings } = operation;
  return (
    <Dialog title={skill} description={summary} closeLabel={tCommon('close')} onClose={onClose}>
      {reason && <Notice tone="bad" title={serverText(reason)} />}
      {breaking && <Notice tone="bad" title={t('breakingText')} />}
      <Facts
        facts={[
          [t('request'), `${method} ${path}`],
          [t('host'), host],
          [t('tag'), tags.join(', ')],
          [t('secrets'), secrets.map(({ name }) => name).join(', ')],
          [t('notes'), bullets(warnings.map(({ kind, detail }) => t(`warnings.${kind}`, { detail })))],
        ]}
      />
    </Dialog>
  );
}
