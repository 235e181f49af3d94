'use client';

import { Pause } from 'lucide-react';
import { useQueryStates } from 'nuqs';
import { useState } from 'react';
import { useFormatter, useNow, useTranslations } from 'use-intl';
import { NoMatches } from '@/components/patterns/empty-state';
import { LoadMore } from '@/components/patterns/load-more';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Page } from '@/components/patterns/page';
import { useDebounced } from '@/components/patterns/use-debounced';
import { Button } from '@/components/ui/button';
import { CallsTable, NoCalls, peekParsers } from './calls-table';
import { CutOffNotice } from './cut-off-notice';
import { EraseUser } from './erase-user';
import { FilterBar, TimeRangePicker } from './filter-bar';
import { filterParsers, isFiltered, toCallFilter } from './filters';
import { SkillFailures } from './skill-failures';
import { TraceById } from './trace-by-id';
import { useCallPages, useVolume } from './use-call-search';
import { useTimeZone } from './use-time-zone';
import { VolumeChart } from './volume-chart';

const REFRESH_MS = 3000;

export function TracesPage() {
  const t = useTranslations();
  const format = useFormatter();
  const timeZone = useTimeZone();
  const [filters, setFilters] = useQueryStates(filterParsers);
  const [peek, setPeek] = useQueryStates(peekParsers);
  const [paused, setPaused] = useState(false);
  // Rows must not slide away from someone who is reading one, or who has paged back.
  const live = !paused && !peek.trace;
  const interval = live ? REFRESH_MS : undefined;
  const now = useNow({ updateInterval: interval });
  const filter = toCallFilter({ ...filters, value: useDebounced(filters.value) }, now);
  const calls = useCallPages(filter, interval);
  const cutOff = calls.data?.cutOff;
  const { query: volume, isWhole, countAll } = useVolume(filter, interval);
  const keptFrom = volume.data?.traces_kept_from;

  function toggleLive() {
    setPaused(live);
    setPeek(null);
  }
  // A long search pauses the page. While it is live, the range moves with the clock and the search would start again.
  function pauseAnd(work: () => unknown) {
    setPaused(true);
    work();
  }
  const actions = (
    <>
      {filters.user && <EraseUser key={filters.user} user={filters.user} />}
      <TimeRangePicker filters={filters} start={new Date(filter.from)} onChange={setFilters} />
      <Button icon={live ? undefined : Pause} title={t(live ? 'traces.pause' : 'traces.resume')} onClick={toggleLive}>
        {live && <span className="size-2 rounded-full bg-good ring-3 ring-good-soft" />}
        {t(live ? 'traces.live' : 'traces.paused')}
      </Button>
    </>
  );
  const widen = filters.range !== '30d' && (
    <Button onClick={() => setFilters({ range: '30d', from: null, to: null, finished_by: null })}>
      {t('traces.widen')}
    </Button>
  );
  const empty = isFiltered(filters) ? (
    <TraceById
      id={filter.trace_id ?? filter.value}
      otherwise={<NoMatches onClear={() => setFilters(null)}>{widen}</NoMatches>}
    />
  ) : (
    <NoCalls>{widen}</NoCalls>
  );

  return (
    <Page title={t('nav.traces')} lead={t('traces.lead')} actions={actions}>
      {filters.skill && <SkillFailures name={filters.skill} filter={filter} interval={interval} />}
      <FilterBar filters={filters} onChange={setFilters} />
      <div className="card min-h-50">
        <Loaded query={volume}>
          {(data) => (
            <VolumeChart volume={data} filter={filter} onZoom={(range) => setFilters(range, { history: 'push' })} />
          )}
        </Loaded>
        {volume.data?.cut_off && (
          <CutOffNotice of="chart" cutOff={volume.data.cut_off}>
            {(!isWhole || volume.isFetching) && (
              <Button size="small" busy={isWhole} onClick={() => pauseAnd(countAll)}>
                {t('traceSearch.countAll')}
              </Button>
            )}
          </CutOffNotice>
        )}
      </div>
      {keptFrom && (
        <Notice
          tone="neutral"
          title={t('traces.removed', {
            time: format.dateTime(new Date(keptFrom), { dateStyle: 'medium', timeStyle: 'short', timeZone }),
          })}
        />
      )}
      <div className="card overflow-clip">
        <Loaded query={calls}>
          {(found) => (found.calls.length > 0 || !cutOff) && <CallsTable calls={found.calls} empty={empty} />}
        </Loaded>
        {cutOff ? (
          <CutOffNotice of="list" cutOff={cutOff}>
            <Button size="small" busy={calls.isFetching} onClick={() => pauseAnd(calls.fetchNextPage)}>
              {t('traceSearch.continue')}
            </Button>
          </CutOffNotice>
        ) : (
          <LoadMore query={calls} onLoad={() => setPaused(true)} />
        )}
      </div>
    </Page>
  );
}
