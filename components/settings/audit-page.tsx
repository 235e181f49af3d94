'use client';

import { ScrollText } from 'lucide-react';
import { parseAsString, parseAsStringLiteral, useQueryState, useQueryStates } from 'nuqs';
import { useFormatter, useLocale, useTranslations } from 'use-intl';
import type { Column } from '@/components/patterns/data-table';
import { EmptyState, NoMatches } from '@/components/patterns/empty-state';
import { Facts } from '@/components/patterns/facts';
import { Loaded } from '@/components/patterns/loaded';
import { Peek } from '@/components/patterns/peek';
import { FilterChip } from '@/components/patterns/picker';
import { QueryTable } from '@/components/patterns/query-table';
import { SearchBox } from '@/components/patterns/search-box';
import { Time } from '@/components/patterns/time';
import { useDebounced } from '@/components/patterns/use-debounced';
import { useNames } from '@/components/patterns/use-names';
import { ValueDiff } from '@/components/patterns/value-diff';
import { useApi, useApiPages } from '@/lib/apps/console/queries';
import { type AuditEvent, auditActionSchema } from '@/lib/domain/audit';
import { AddReason } from './add-reason';
import { auditReason, auditTarget, auditValue } from './audit-terms';

const filterParsers = {
  search: parseAsString.withDefault(''),
  action: parseAsStringLiteral(auditActionSchema.options),
};

export function AuditPage() {
  const [t, locale] = [useTranslations('audit'), useLocale()];
  const [{ search, action }, setFilters] = useQueryStates(filterParsers);
  const [eventId, setEventId] = useQueryState('event');
  const events = useApiPages('listAudit', {
    action: action ?? undefined,
    search: useDebounced(search).trim() || undefined,
  });
  const listed = events.data?.find(({ id }) => id === eventId);
  // A link may name an event that is older than the loaded rows, or that the filters hide.
  const linked = useApi('getAuditEvent', eventId && !listed ? { id: eventId } : null);
  const opened = listed ?? linked.data;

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
    { header: t('target'), cell: (event) => <code className="ident">{auditTarget(event, locale)}</code> },
    {
      header: t('reason'),
      className: 'w-1/4 text-muted @max-2xl:hidden',
      cell: (event) => <span title={auditReason(event, locale) ?? undefined}>{auditReason(event, locale)}</span>,
    },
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
      {eventId && (
        <Peek
          label={t('event')}
          title={t(opened ? `actions.${opened.action}` : 'event')}
          onClose={() => setEventId(null)}
        >
          <Loaded
            query={{ ...linked, data: opened }}
            missing={<EmptyState icon={ScrollText} tone="neutral" title={t('missing')} />}
          >
            {(event) => <EventDetail event={event} />}
          </Loaded>
        </Peek>
      )}
    </>
  );
}

function EventDetail({ event }: { event: AuditEvent }) {
  const { at, actor, before, after } = event;
  const [t, locale, fieldName] = [useTranslations('audit'), useLocale(), useNames('fields')];
  const format = useFormatter();
  return (
    <div className="card space-y-4 p-4">
      <Facts
        facts={[
          [t('target'), auditTarget(event, locale)],
          [t('who'), `${actor.name} · ${t(`actors.${actor.type}`)}`],
          [t('when'), format.dateTime(new Date(at), { dateStyle: 'medium', timeStyle: 'long' })],
          [t('reason'), auditReason(event, locale)],
        ]}
      />
      <AddReason event={event} />
      {Object.keys({ ...before, ...after })
        .filter((field) => field !== 'reason')
        .filter((field) => JSON.stringify(before?.[field] ?? null) !== JSON.stringify(after?.[field] ?? null))
        .map((field) => (
          <ValueDiff
            key={field}
            label={fieldName(field)}
            before={auditValue(field, before?.[field], locale)}
            after={auditValue(field, after?.[field], locale)}
          />
        ))}
    </div>
  );
}
