import { Activity, CornerDownRight, FlaskConical, Maximize2 } from 'lucide-react';
import { parseAsString, useQueryStates } from 'nuqs';
import type { ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { CopyableId } from '@/components/patterns/copy';
import { type Column, DataTable } from '@/components/patterns/data-table';
import { EmptyState } from '@/components/patterns/empty-state';
import { formatDuration } from '@/components/patterns/format';
import { Peek } from '@/components/patterns/peek';
import { Time } from '@/components/patterns/time';
import { useCan } from '@/components/shell/session';
import { Badge } from '@/components/ui/badge';
import { ButtonLink } from '@/components/ui/button';
import type { OutputOf } from '@/lib/api/contract';
import { routes } from '@/lib/domain/console-routes';
import { OutcomeBadge } from './outcome';
import { TraceView } from './trace-view';

type CallListItem = OutputOf<'listCalls'>['items'][number];

export const peekParsers = { trace: parseAsString, span: parseAsString };

/** A list of calls, with the trace of the chosen one beside it. */
export function CallsTable({ calls, empty }: { calls: CallListItem[]; empty: ReactNode }) {
  const t = useTranslations();
  const [{ trace, span }, setPeek] = useQueryStates(peekParsers);
  const columns = useCallColumns((call) => setPeek({ trace: call.trace_id, span: call.id }));
  return (
    <>
      <DataTable
        label={t('traces.list')}
        columns={columns}
        rows={calls}
        rowKey={(call) => call.id}
        selectedKey={span}
        empty={empty}
      />
      {trace && (
        <Peek
          label={t('trace.title')}
          title={<CopyableId id={trace} />}
          onClose={() => setPeek(null)}
          actions={
            <ButtonLink variant="ghost" size="small" icon={Maximize2} href={routes.trace(trace, span ?? undefined)}>
              {t('trace.fullPage')}
            </ButtonLink>
          }
        >
          <TraceView traceId={trace} spanId={span} onSelect={(id) => setPeek({ span: id })} />
        </Peek>
      )}
    </>
  );
}

function useCallColumns(open: (call: CallListItem) => void): Column<CallListItem>[] {
  const tTeam = useTranslations('ownership');
  const t = useTranslations('traces');
  return [
    { header: t('time'), className: 'w-22 text-muted', cell: (call) => <Time at={call.started_at} /> },
    {
      header: t('filters.skill'),
      className: '@3xl:w-58',
      cell: (call) => (
        <div className="flex items-center gap-1.5 [&_svg]:size-3 [&_svg]:shrink-0 [&_svg]:text-muted">
          {call.parent_id && <CornerDownRight role="img" aria-label={t('nested')} />}
          <button
            data-opens-row
            type="button"
            title={call.skill}
            onClick={() => open(call)}
            className="ident truncate rounded-xs font-medium"
          >
            {call.skill}
          </button>
          {call.source === 'sample' && <Badge>{t('sources.sample')}</Badge>}
          {call.source === 'playground' && <FlaskConical role="img" aria-label={t('sources.playground')} />}
        </div>
      ),
    },
    {
      header: t('filters.version'),
      className: 'w-24 text-muted @max-xl:hidden',
      cell: (call) => (
        <span title={call.version ?? undefined} className="ident">
          {call.version}
        </span>
      ),
    },
    { header: t('filters.outcome'), className: 'w-28 @md:w-42', cell: (call) => <OutcomeBadge call={call} /> },
    {
      header: t('input'),
      className: 'text-muted @max-3xl:hidden',
      cell: (call) => (call.hidden ? tTeam('hiddenInput') : <code className="ident">{call.input_preview}</code>),
    },
    { header: t('filters.subject'), className: 'w-32 text-muted @max-5xl:hidden', cell: (call) => call.subject },
    {
      header: t('latency'),
      className: 'w-22 text-right @max-lg:hidden',
      cell: (call) => formatDuration(call.latency_ms),
    },
  ];
}

export function NoCalls({ skill, children }: { skill?: string; children?: ReactNode }) {
  const t = useTranslations('traces');
  const can = useCan();
  return (
    <EmptyState icon={Activity} title={t('empty')} text={t('emptyText')}>
      {can('execute') && (
        <ButtonLink variant="primary" href={routes.playground(skill)}>
          {t('openPlayground')}
        </ButtonLink>
      )}
      {children}
    </EmptyState>
  );
}
