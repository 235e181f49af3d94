'use client';

import { ScrollText } from 'lucide-react';
import { parseAsString, parseAsStringLiteral, useQueryState, useQueryStates } from 'nuqs';
import { useFormatter, useTranslations } from 'use-intl';
import { Change } from '@/components/patterns/change';
import type { Column } from '@/components/patterns/data-table';
import { EmptyState, NoMatches } from '@/components/patterns/empty-state';
import { Facts } from '@/components/patterns/facts';
import { Peek } from '@/components/patterns/peek';
import { FilterChip } from '@/components/patterns/picker';
import { QueryTable } from '@/components/patterns/query-table';
import { SearchBox } from '@/components/patterns/search-box';
import { Time } from '@/components/patterns/time';
import { useDebounced } from '@/components/patterns/use-debounced';
import { useApiPages } from '@/lib/client/queries';
import { type AuditEvent, auditActionSchema } from '@/lib/features/audit/schema';

const filterParsers = {
  search: parseAsString.withDefault(''),
  action: parseAsStringLiteral(auditActionSchema.options),
};

export function AuditPage() {
  const t = useTranslations('audit');
  const [{ search, action }, setFilters] = useQueryStates(filterParsers);
  const [eventId, setEventId] = useQueryState('event');
  const events = useApiPages('listAudit', {
    action: action ?? undefined,
    search: useDebounced(search).trim() || undefined,
  });
  const opened = events.data?.find(({ id }) => id === eventId);

  const columns: Column<AuditEvent>[] = [
    { header: t('when'), className: 'w-24 text-muted', cell: ({ at }) => <Time at={at} /> },
    { header: t('who'), className: '@max-xl:hidden', cell: ({ actor }) => actor.name },
    {
      header: t('action'),
      cell: (event) => (
        <button
          data-opens-row
          type="button"
          onClick={() => setEventId(event.id)}
          className="max-w-full truncate rounded-xs align-middle font-medium"
        >
          {t(`actions.${event.action}`)}
        </button>
      ),
    },
    { header: t('target'), cell: ({ target }) => <code className="ident">{target}</code> },
  ];
  const empty =
    search || action ? (
      <NoMatches onClear={() => setFilters(null)} />
    ) : (
      <EmptyState icon={ScrollText} title={t('empty')} text={t('emptyText')} />
    );

  return (
    <>
      <div className="flex flex-wrap gap-2">
        <SearchBox label={t('search')} value={search} onChange={(text) => setFilters({ search: text })} />
        <FilterChip
          label={t('action')}
          options={auditActionSchema.options.map((value) => ({ value, label: t(`actions.${value}`) }))}
          chosen={action}
          onChoose={(value) => setFilters({ action: auditActionSchema.nullable().parse(value) })}
        />
      </div>
      <div className="card overflow-clip">
        <QueryTable query={events} label={t('list')} columns={columns} selectedKey={eventId} empty={empty} />
      </div>
      {opened && (
        <Peek label={t('event')} title={t(`actions.${opened.action}`)} onClose={() => setEventId(null)}>
          <EventDetail event={opened} />
        </Peek>
      )}
    </>
  );
}

function EventDetail({ event: { at, actor, target, before, after } }: { event: AuditEvent }) {
  const t = useTranslations('audit');
  const format = useFormatter();
  return (
    <div className="card space-y-4 p-4">
      <Facts
        facts={[
          [t('target'), target],
          [t('who'), `${actor.name} · ${t(`actors.${actor.type}`)}`],
          [t('when'), format.dateTime(new Date(at), { dateStyle: 'medium', timeStyle: 'long' })],
        ]}
      />
      {Object.keys({ ...before, ...after })
        .filter((field) => JSON.stringify(before?.[field] ?? null) !== JSON.stringify(after?.[field] ?? null))
        .map((field) => (
          <Change key={field} label={field} before={before?.[field]} after={after?.[field]} />
        ))}
    </div>
  );
}
