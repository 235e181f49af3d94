import { Ban, Check, ChevronsUpDown, Hourglass, LifeBuoy, X } from 'lucide-react';
import { useEffect, useRef, useState } from 'react';
import { useTranslations } from 'use-intl';
import { formatDuration } from '@/components/patterns/format';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { cn } from '@/components/ui/cn';
import { planOutcomeSchema, type Span } from '@/lib/domain/traces/schema';
import { layOutWaterfall } from './waterfall-layout';

const COLUMNS = 'grid w-full grid-cols-[minmax(0,5fr)_minmax(0,4fr)_3.75rem] items-center gap-3 px-4';
const MAX_INDENT = 8;
/** Where the details are below the list, a longer list would push them off the screen. */
const INITIAL_ROWS = 8;
const OUTCOME_STYLES = {
  ok: { Icon: Check, icon: 'text-good', bar: 'bg-chart' },
  fallback: { Icon: LifeBuoy, icon: 'text-warn', bar: 'bg-warn' },
  held: { Icon: Hourglass, icon: 'text-warn', bar: 'bg-warn' },
  cancelled: { Icon: Ban, icon: 'text-muted', bar: 'bg-muted' },
  error: { Icon: X, icon: 'text-bad', bar: 'bg-bad' },
};

function outcomeOf({ ok, fallback, kind, output }: Span): keyof typeof OUTCOME_STYLES {
  if (kind === 'approval') return 'held';
  if (kind === 'cancelled') return 'cancelled';
  const planned = kind === 'plan' ? planOutcomeSchema.safeParse(output).data : undefined;
  if (!ok || planned?.some(({ status }) => status === 'failed')) return 'error';
  return fallback ? 'fallback' : 'ok';
}

export function Waterfall({
  spans,
  selected,
  onSelect,
}: {
  spans: Span[];
  selected: Span;
  onSelect: (id: string) => void;
}) {
  const t = useTranslations();
  const { rows, totalMs } = layOutWaterfall(spans);
  const [showsAll, setShowsAll] = useState(false);
  // The first rows to show are those that lead up to the span that the trace opened on.
  const [last] = useState(() =>
    Math.max(
      rows.findIndex(({ span }) => span === selected),
      INITIAL_ROWS - 1,
    ),
  );
  const list = useRef<HTMLOListElement>(null);
  useEffect(() => {
    const row = list.current?.children[last];
    // `scrollIntoView` would move the page too.
    if (list.current && row instanceof HTMLElement)
      list.current.scrollTop = row.offsetTop - list.current.clientHeight / 2;
  }, [last]);
  const isFolded = (index: number) => !showsAll && (index > last || index <= last - INITIAL_ROWS);
  return (
    <section aria-label={t('trace.waterfall')} className="card overflow-clip">
      <div className={cn(COLUMNS, 'h-9 border-b text-xs font-medium text-muted')}>
        <span>{t('trace.spans', { count: rows.length })}</span>
        <span className="flex justify-between tabular-nums">
          <span>0</span>
          <span>{formatDuration(totalMs)}</span>
        </span>
      </div>
      <ol ref={list} className="relative @5xl:max-h-[70vh] @5xl:overflow-y-auto">
        {rows.map(({ span, depth, offset, width }, index) => {
          const outcome = outcomeOf(span);
          const { Icon, icon, bar } = OUTCOME_STYLES[outcome];
          return (
            <li key={span.id} className={cn(isFolded(index) && span !== selected && '@max-5xl:hidden')}>
              <button
                type="button"
                aria-current={span === selected}
                onClick={() => onSelect(span.id)}
                className={cn(COLUMNS, 'h-9 -outline-offset-2 hover:bg-canvas aria-[current=true]:bg-accent-soft')}
              >
                <span className="flex items-center gap-1.5" style={{ paddingLeft: Math.min(depth, MAX_INDENT) * 16 }}>
                  <Icon
                    role="img"
                    aria-label={t(`traces.outcomes.${outcome}`)}
                    className={cn('size-3 shrink-0 stroke-3', icon)}
                  />
                  {span.kind === 'route' && <Badge tone="accent">{t('routing.span')}</Badge>}
                  {span.kind === 'plan' && <Badge tone="accent">{t('trace.plan.title')}</Badge>}
                  <span title={span.skill} className="ident truncate">
                    {span.skill}
                  </span>
                  {(span.kind === 'attempt' || span.kind === 'replay') && (
                    <Badge>{t(`trace.kinds.${span.kind}`)}</Badge>
                  )}
                  {span.kind === 'fallback' && <Badge tone="warn">{t('traces.outcomes.fallback')}</Badge>}
                </span>
                <span className="relative h-full border-x">
                  <span
                    className={cn('absolute top-3 h-3 min-w-0.75 rounded-xs', bar)}
                    style={{ left: `${offset * 100}%`, width: `${width * 100}%` }}
                  />
                </span>
                <span className="text-right text-xs text-muted tabular-nums">
                  {span.kind !== 'plan' && formatDuration(span.latency_ms)}
                </span>
              </button>
            </li>
          );
        })}
      </ol>
      {!showsAll && rows.length > INITIAL_ROWS && (
        <div className="border-t p-1 @5xl:hidden">
          <Button variant="ghost" icon={ChevronsUpDown} className="w-full" onClick={() => setShowsAll(true)}>
            {t('trace.showAll', { count: rows.length })}
          </Button>
        </div>
      )}
    </section>
  );
}
