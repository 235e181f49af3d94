import { useQueryState } from 'nuqs';
import { type ReactNode, useState } from 'react';
import { useFormatter, useTranslations } from 'use-intl';
import { CallsLink } from '@/components/health/calls-link';
import { Panel } from '@/components/patterns/panel';
import { matcher } from '@/components/patterns/search';
import { SearchBox } from '@/components/patterns/search-box';
import { Badge, type Tone } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { cn } from '@/components/ui/cn';
import { Select, selectOptions } from '@/components/ui/input';
import { Link } from '@/components/ui/link';
import {
  callsLinkOf,
  dimensionSchema,
  formatValue,
  isLatency,
  isPerfect,
  type ReportRow,
  type TrendVerdict,
  type WeeklyReport,
} from '@/lib/observe/reports/schema';
import { groupBy } from '@/lib/util/collections';

const VERDICT_TONES: Record<TrendVerdict, Tone> = { worse: 'bad', better: 'good', steady: 'neutral', too_few: 'warn' };
const INITIAL_ROWS = 200;
const SPARK = { step: 12, height: 20, pad: 3 };

/** The scale covers at least 5 percentage points, or 20% of a latency, so that noise looks flat. */
function Trend({ row: { dimension, trend, verdict } }: { row: ReportRow }) {
  const known = trend.filter((value) => value !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const span = Math.max(high - low, isLatency(dimension) ? high / 5 : 0.05) || 1;
  const points = trend.map(
    (value, week) =>
      value !== null &&
      `${SPARK.pad + week * SPARK.step} ${SPARK.height / 2 - ((value - (low + high) / 2) / span) * (SPARK.height - 2 * SPARK.pad)}`,
  );
  const line = points.map((point, week) => (point ? `${points[week - 1] ? 'L' : 'M'}${point}` : '')).join('');
  return (
    <svg
      role="img"
      aria-label={trend.map((value) => formatValue(dimension, value)).join(', ')}
      width={(trend.length - 1) * SPARK.step + 2 * SPARK.pad}
      height={SPARK.height}
      fill="none"
      strokeLinecap="round"
      className={verdict === 'worse' ? 'stroke-bad' : 'stroke-chart'}
    >
      <path d={line} strokeWidth={1.5} />
      <path d={points.map((point) => (point ? `M${point}h0` : '')).join('')} strokeWidth={3.5} />
    </svg>
  );
}

function Note({ evidence }: Pick<ReportRow, 'evidence'>) {
  return evidence.map(({ text, href }) => (
    <span key={text}>
      {href ? (
        <Link
          href={href}
          className="rounded-xs decoration-accent underline-offset-3 after:text-accent after:content-['_↗'] hover:underline print:after:content-none"
        >
          {text}
        </Link>
      ) : (
        text
      )}{' '}
    </span>
  ));
}

/** One week's figure. It opens the calls that went badly, or all its calls if none did. */
function WeekFigure({ report, row, week }: { report: WeeklyReport; row: ReportRow; week: 'last_week' | 'this_week' }) {
  const { previous_from, from, counted_to, team } = report;
  const text = formatValue(row.dimension, row[week]);
  if (row[week] === null) return text;
  const range = week === 'last_week' ? { from: previous_from, to: from } : { from, to: counted_to };
  return (
    <CallsLink href={callsLinkOf(row, { ...range, team }, isPerfect(row.dimension, row[week]) ? 'all' : 'bad')}>
      {text}
    </CallsLink>
  );
}

/** One block for each skill. Totals are left to the table, unless no skill accounts for them. */
export function WorseRows({ report }: { report: WeeklyReport }) {
  const t = useTranslations('report');
  const worse = report.rows.filter(({ verdict }) => verdict === 'worse');
  const shown = worse.filter(
    ({ level, dimension }) =>
      level === 'skill' || !worse.some((other) => other.level === 'skill' && other.dimension === dimension),
  );
  if (!shown.length) return null;
  return (
    <Panel title={t('worse')} flush>
      <div className="divide-y">
        {[...groupBy(shown, ({ level, subject }) => t(`levels.${level}`, { subject }))].map(([subject, own]) => (
          <article
            key={subject}
            className="grid break-inside-avoid gap-x-8 gap-y-2 px-4 py-3.5 @3xl:grid-cols-[24rem_1fr]"
          >
            <div className="space-y-1.5">
              <h3 className="ident font-semibold wrap-anywhere">{subject}</h3>
              {own.map((row) => (
                <div key={row.dimension} className="flex items-center justify-between gap-3">
                  <p className="text-muted">
                    {t(`dimensions.${row.dimension}`)}{' '}
                    <span className="font-medium whitespace-nowrap text-ink tabular-nums">
                      <WeekFigure report={report} row={row} week="last_week" /> →{' '}
                      <WeekFigure report={report} row={row} week="this_week" />
                    </span>
                  </p>
                  <Trend row={row} />
                </div>
              ))}
            </div>
            <div className="space-y-1 wrap-anywhere *:block">
              <Note evidence={mergedEvidence(own)} />
            </div>
          </article>
        ))}
      </div>
    </Panel>
  );
}

/** Rows of one skill often have the same cause, which is shown once. */
function mergedEvidence(rows: ReportRow[]): ReportRow['evidence'] {
  const merged: ReportRow['evidence'] = [];
  for (const { evidence } of rows)
    merged.push(...evidence.filter(({ href }) => !merged.length || (href && !merged.some((one) => one.href === href))));
  return merged;
}

export function AllRows({ report, children }: { report: WeeklyReport; children: ReactNode }) {
  const t = useTranslations('report');
  const format = useFormatter();
  const [search, setSearch] = useQueryState('q', { defaultValue: '' });
  const [dimension, setDimension] = useQueryState('dimension', { defaultValue: 'execution_success' });
  const [limit, setLimit] = useState(INITIAL_ROWS);
  const matching = report.rows.filter(
    (row) => [row.dimension, 'all'].includes(dimension) && matcher(search)(row.subject),
  );
  const headers = {
    dimension: '',
    subject: '',
    lastWeek: 'text-right',
    thisWeek: 'text-right',
    change: 'text-right',
    calls: 'text-right',
    trend: '',
    verdict: '',
    note: 'w-1/3',
  };
  return (
    <Panel title={t('all')} flush>
      <div className="flex flex-wrap items-center gap-2 border-b px-4 py-2.5 print:hidden">
        <SearchBox label={t('search')} value={search} onChange={setSearch} />
        <Select
          aria-label={t('columns.dimension')}
          value={dimension}
          onChange={(event) => setDimension(event.target.value)}
        >
          <option value="all">{t('everyDimension')}</option>
          {selectOptions(dimensionSchema.options, (one) => t(`dimensions.${one}`))}
        </Select>
        {children}
      </div>
      <div className="overflow-x-auto print:overflow-visible">
        <table
          aria-label={t('all')}
          className={cn(
            'w-full min-w-240 text-left tabular-nums **:[td,th]:px-2.5 **:[td,th]:py-2 **:[td,th]:first:pl-4 print:min-w-0 print:text-[9px]',
            // On a phone, a column that repeats the chosen dimension would push the figures out of sight.
            dimension !== 'all' && 'max-sm:min-w-200 max-sm:**:[td,th]:first:hidden max-sm:**:[td,th]:nth-2:pl-4',
          )}
        >
          <thead className="text-xs whitespace-nowrap text-muted">
            <tr>
              {Object.entries(headers).map(([column, look]) => (
                <th key={column} scope="col" className={`font-medium ${look}`}>
                  {t(`columns.${column as keyof typeof headers}`)}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {matching.slice(0, limit).map((row) => (
              <tr key={`${row.dimension} ${row.level} ${row.subject}`} className="break-inside-avoid border-t">
                <td className="whitespace-nowrap text-muted">{t(`dimensions.${row.dimension}`)}</td>
                <td className="max-w-64 truncate">
                  <Link href={row.href} className={row.level === 'skill' ? 'ident link' : 'link font-medium'}>
                    {t(`levels.${row.level}`, { subject: row.subject })}
                  </Link>
                </td>
                {(['last_week', 'this_week', 'change'] as const).map((column) => (
                  <td key={column} className="text-right whitespace-nowrap">
                    {column === 'change' ? (
                      formatValue(row.dimension, row.change, true)
                    ) : (
                      <WeekFigure report={report} row={row} week={column} />
                    )}
                  </td>
                ))}
                <td className="text-right">
                  <CallsLink href={row.href}>{format.number(row.calls)}</CallsLink>
                </td>
                <td>
                  <Trend row={row} />
                </td>
                <td>
                  <Badge tone={VERDICT_TONES[row.verdict]}>{t(`verdicts.${row.verdict}`)}</Badge>
                </td>
                <td className="text-xs text-muted wrap-anywhere print:text-[9px]">
                  <Note evidence={row.evidence} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {matching.length === 0 && <p className="border-t p-4 text-muted">{t('noRows')}</p>}
      {matching.length > limit && (
        <div className="border-t p-2 text-center">
          <Button variant="ghost" onClick={() => setLimit(limit + 5 * INITIAL_ROWS)}>
            {t('firstOf', { shown: limit, count: matching.length })} · {t('more')}
          </Button>
        </div>
      )}
    </Panel>
  );
}
