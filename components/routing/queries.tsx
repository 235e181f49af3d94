import { ListPlus, MessageSquareText } from 'lucide-react';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { type Column, DataTable } from '@/components/patterns/data-table';
import { EmptyState } from '@/components/patterns/empty-state';
import { Loaded } from '@/components/patterns/loaded';
import { Panel } from '@/components/patterns/panel';
import { Time } from '@/components/patterns/time';
import { useCan } from '@/components/shell/session';
import { SkillOrNone } from '@/components/skills/skill-link';
import { Button, ButtonLink } from '@/components/ui/button';
import { Dialog } from '@/components/ui/dialog';
import { Link } from '@/components/ui/link';
import { useApi } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import type { RecentQuery } from '@/lib/domain/routing/schema';
import { CaseDialog, toCaseDraft, useCaseForm } from './case-dialog';

/** Recently routed queries. With `shadow`, only those that this shadow skill would have won. */
export function Queries({ shadow }: { shadow?: string }) {
  const t = useTranslations();
  const view = shadow ? 'shadow' : 'all';
  const queries = useApi('listQueries', { shadow });
  const [opened, setOpened] = useState<RecentQuery>();
  const form = useCaseForm('case form for a production query');
  const mayPropose = useCan()('propose');
  const columns: Column<RecentQuery>[] = [
    {
      header: t('cases.query'),
      cell: ({ query, trace_id }) => (
        <Link data-opens-row href={routes.trace(trace_id)} title={query} className="rounded-xs">
          {query}
        </Link>
      ),
    },
    {
      header: t('queries.count'),
      className: 'w-16 text-right',
      cell: (query) => (
        <button type="button" className="link min-h-6 min-w-6 text-right" onClick={() => setOpened(query)}>
          {query.count}
        </button>
      ),
    },
    {
      header: t('routing.decision'),
      className: 'w-52 @max-2xl:hidden',
      cell: ({ decision }) => <SkillOrNone name={decision} />,
    },
    {
      header: t('queries.last'),
      className: 'w-24 text-muted @max-3xl:hidden',
      cell: ({ last_at }) => <Time at={last_at} />,
    },
    {
      header: t('common.actions'),
      hideHeader: true,
      className: 'w-32 text-right',
      cell: ({ query, decision }) =>
        mayPropose && (
          <Button
            size="small"
            icon={ListPlus}
            onClick={() => form.open(toCaseDraft({ query, expect_skill: shadow ?? decision }))}
          >
            {t('cases.add')}
          </Button>
        ),
    },
  ];
  const empty = (
    <EmptyState icon={MessageSquareText} title={t('queries.empty')} text={t('queries.emptyText')}>
      <ButtonLink href={routes.connect('agents')}>{t('misses.connect')}</ButtonLink>
    </EmptyState>
  );
  return (
    <Panel title={t(`queries.${view}.title`)} note={t('queries.note')} flush>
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
      {/* The dialogs are outside the table, because React would pass their clicks on to the row. */}
      {opened && <QueryTracesDialog {...opened} onClose={() => setOpened(undefined)} />}
      {form.isOpen && <CaseDialog form={form} />}
    </Panel>
  );
}

/** The trace of each time that a query was routed. */
function QueryTracesDialog({ query, count, routings, onClose }: RecentQuery & { onClose: () => void }) {
  const t = useTranslations();
  return (
    <Dialog title={t('queries.routed', { count })} description={query} closeLabel={t('common.close')} onClose={onClose}>
      <ul className="max-h-96 space-y-1.5 overflow-y-auto">
        {routings.map(({ trace_id, at }) => (
          <li key={`${at} ${trace_id}`} className="flex justify-between gap-3">
            <Link href={routes.trace(trace_id)} className="ident link truncate">
              {trace_id}
            </Link>
            <span className="shrink-0 text-muted">
              <Time at={at} />
            </span>
          </li>
        ))}
      </ul>
    </Dialog>
  );
}
