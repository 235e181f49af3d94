import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { type Column, DataTable } from '@/components/patterns/data-table';
import { NoMatches } from '@/components/patterns/empty-state';
import { Notice } from '@/components/patterns/notice';
import { matcher } from '@/components/patterns/search';
import { SearchBox } from '@/components/patterns/search-box';
import { Button } from '@/components/ui/button';
import { Select, selectOptions } from '@/components/ui/input';
import { type OperationSummary, searchTextOf } from '@/lib/control/sources/openapi/schema';
import { groupBy } from '@/lib/util/collections';
import type { Proposed } from './first-call';
import { OperationDetails, useOperationColumns } from './operation-columns';
import { ProposeDialog } from './propose-dialog';
import type { ReadDocument } from './use-document';

/** With more operations than this, none is ticked at first: a model chooses worse among many tools. */
const MAX_TICKED = 30;
const MAX_GONE = 20;
const NO_FILTER = { text: '', tag: '', show: 'all' };
const SHOWS = {
  all: () => true,
  chosen: ({ id }, ticked) => ticked.has(id),
  new: ({ change }) => change === 'new',
  changed: ({ change }) => change === 'changed',
  warned: ({ warnings }) => warnings.length > 0,
  unusable: ({ change }) => change === 'unusable',
} satisfies Record<string, (row: OperationSummary, ticked: ReadonlySet<string>) => boolean>;
type Show = keyof typeof SHOWS;

const isUsable = ({ change }: OperationSummary): boolean => change !== 'unusable';

/** When a document is imported again, the operations that were left out before stay out. */
function firstTicked(operations: OperationSummary[]): Set<string> {
  const usable = operations.filter(isUsable);
  const isFirst = usable.every(({ change }) => change === 'new') && usable.length <= MAX_TICKED;
  return new Set(usable.filter(({ change }) => isFirst || change === 'changed').map(({ id }) => id));
}

export function OperationPicker({
  document,
  onProposed,
}: {
  document: ReadDocument;
  onProposed(next: Proposed): void;
}) {
  const t = useTranslations('openapi');
  const tBulk = useTranslations('bulk');
  const { operations, gone } = document.result;
  const [ticked, setTicked] = useState<ReadonlySet<string>>(() => firstTicked(operations));
  const [filter, setFilter] = useState(NO_FILTER);
  const [opened, setOpened] = useState<OperationSummary | null>(null);
  const [isProposing, setProposing] = useState(false);
  const columns = useOperationColumns(setOpened);
  if (!operations.length) return <Notice tone="warn" title={t('noOperations')} />;

  const matches = matcher(filter.text);
  const found = operations.filter(
    (row) => (!filter.tag || row.tags.includes(filter.tag)) && matches(searchTextOf(row)),
  );
  const shownFor = (show: Show) => found.filter((row) => SHOWS[show](row, ticked));
  const rows = shownFor(filter.show as Show);
  const tags = groupBy(
    operations.flatMap((row) => row.tags),
    String,
  );
  const chosen = operations.filter((row) => isUsable(row) && ticked.has(row.id));
  const unusable = operations.filter((row) => !isUsable(row)).length;

  function box(label: string, some: OperationSummary[]) {
    const ids = new Set(some.filter(isUsable).map(({ id }) => id));
    const checked = ids.size > 0 && [...ids].every((id) => ticked.has(id));
    const toggle = () => setTicked(new Set(checked ? [...ticked].filter((id) => !ids.has(id)) : [...ticked, ...ids]));
    const props = { checked, disabled: !ids.size, onChange: toggle };
    return <input type="checkbox" aria-label={label} className="block size-4 accent-accent" {...props} />;
  }
  // Unlike the bulk actions of other lists, a tick counts even while a filter hides its row.
  const ticks: Column<OperationSummary> = {
    header: tBulk('all'),
    control: box(tBulk('all'), rows),
    className: 'w-9 pr-0! text-clip',
    cell: (row) => box(tBulk('one', { name: row.skill }), [row]),
  };
  return (
    <>
      {gone.length > 0 && (
        <Notice tone="warn" title={t('gone', { count: gone.length })}>
          <p className="ident">{gone.slice(0, MAX_GONE).join(', ') + (gone.length > MAX_GONE ? ', …' : '')}</p>
        </Notice>
      )}
      <div className="flex flex-wrap items-center gap-2">
        <SearchBox label={t('search')} value={filter.text} onChange={(text) => setFilter({ ...filter, text })} />
        {tags.size > 0 && (
          <Select
            aria-label={t('tag')}
            className="w-52 @max-xl:grow @max-xl:basis-32"
            value={filter.tag}
            onChange={({ target }) => setFilter({ ...filter, tag: target.value })}
          >
            <option value="">{t('allTags')}</option>
            {selectOptions([...tags.keys()].sort(), (tag) => `${tag} (${tags.get(tag)?.length})`)}
          </Select>
        )}
        <Select
          aria-label={t('show')}
          className="w-52 @max-xl:grow @max-xl:basis-32"
          value={filter.show}
          onChange={({ target }) => setFilter({ ...filter, show: target.value })}
        >
          {selectOptions(Object.keys(SHOWS) as Show[], (show) => t(`shows.${show}`, { count: shownFor(show).length }))}
        </Select>
      </div>
      <div className="card overflow-clip">
        <DataTable
          label={t('operations')}
          columns={[ticks, ...columns]}
          rows={rows}
          rowKey={({ id }) => id}
          empty={<NoMatches onClear={() => setFilter(NO_FILTER)} />}
        />
      </div>
      <div className="floating sticky bottom-4 mx-auto flex w-fit flex-wrap items-center justify-center gap-x-4 gap-y-2 py-2 pr-2 pl-4">
        <span role="status">{t('counts', { chosen: chosen.length, total: operations.length, unusable })}</span>
        <Button variant="primary" disabled={!chosen.length} onClick={() => setProposing(true)}>
          {t('continue')}
        </Button>
      </div>
      {opened && <OperationDetails operation={opened} onClose={() => setOpened(null)} />}
      {isProposing && (
        <ProposeDialog
          document={document}
          chosen={chosen}
          onProposed={onProposed}
          onClose={() => setProposing(false)}
        />
      )}
    </>
  );
}
