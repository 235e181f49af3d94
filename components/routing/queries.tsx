import { MessageSquareText } from 'lucide-react';
import Link from 'next/link';
import { parseAsStringLiteral, useQueryState } from 'nuqs';
import { useTranslations } from 'use-intl';
import { type Column, DataTable } from '@/components/patterns/data-table';
import { EmptyState } from '@/components/patterns/empty-state';
import { Loaded } from '@/components/patterns/loaded';
import { Panel } from '@/components/patterns/panel';
import { Time } from '@/components/patterns/time';
import { Segmented } from '@/components/ui/segmented';
import { useApi } from '@/lib/client/queries';
import { routes } from '@/lib/client/routes';
import type { RecentQuery } from '@/lib/features/router/schema';
import { Decision } from './candidates';
import { AddCase } from './case-dialog';

/** What agents routed lately; with `shadow`, what that skill would have won. */
export function Queries({ shadow }: { shadow?: string }) {
  const t = useTranslations();
  const [chosen, choose] = useQueryState('show', parseAsStringLiteral(['unmatched', 'all']).withDefault('unmatched'));
  const view = shadow ? 'shadow' : chosen;
  const queries = useApi('listQueries', { unmatched: view === 'unmatched', shadow });
  const columns: Column<RecentQuery>[] = [
    {
      header: t('cases.query'),
      cell: ({ query, trace_id }) => (
        <Link data-opens-row href={routes.trace(trace_id)} prefetch={false} title={query} className="rounded-xs">
          {query}
        </Link>
      ),
    },
    { header: t('queries.count'), className: 'w-16 text-right', cell: ({ count }) => count },
    {
      header: t(view === 'unmatched' ? 'queries.nearest' : 'routing.decision'),
      className: 'w-52 @max-2xl:hidden',
      cell: ({ decision, nearest }) =>
        view === 'unmatched' ? nearest && <Decision name={nearest} /> : <Decision name={decision} />,
    },
    {
      header: t('queries.last'),
      className: 'w-24 text-muted @max-3xl:hidden',
      cell: ({ last_at }) => <Time at={last_at} />,
    },
    {
      header: t('common.actions'),
      unlabelled: true,
      className: 'w-32 text-right',
      cell: ({ query, decision }) => <AddCase start={{ query, expect_skill: shadow ?? decision }} />,
    },
  ];
  const options = { unmatched: t('routing.none'), all: t('queries.all.short') };
  const empty = <EmptyState icon={MessageSquareText} title={t('queries.empty')} text={t('queries.emptyText')} />;
  return (
    <Panel
      title={t(`queries.${view}.title`)}
      note={t('queries.note')}
      actions={!shadow && <Segmented label={t('queries.view')} options={options} value={chosen} onChange={choose} />}
      flush
    >
      <Loaded query={queries}>
        {({ items }) => (
          <DataTable
            label={t(`queries.${view}.title`)}
            columns={columns}
            rows={items}
            rowKey={({ query }) => query}
            empty={empty}
          />
        )}
      </Loaded>
    </Panel>
  );
}
