import { useQueryState } from 'nuqs';
import type { ReactNode } from 'react';
import { useFormatter, useTranslations } from 'use-intl';
import { CallsLink } from '@/components/health/calls-link';
import { ListFooter, Panel } from '@/components/patterns/panel';
import { matcher } from '@/components/patterns/search';
import { SearchBox } from '@/components/patterns/search-box';
import { useShortList } from '@/components/patterns/use-short-list';
import { Badge, type Tone } from '@/components/ui/badge';
import { cn } from '@/components/ui/cn';
import { Select, selectOptions } from '@/components/ui/input';
import { Link } from '@/components/ui/link';
import { dimensionSchema, formatValue, type TrendVerdict, type WeeklyReport } from '@/lib/observe/reports/schema';

import { Note, Trend, WeekFigure } from './row-parts';

const VERDICT_TONES: Record<TrendVerdict, Tone> = { worse: 'bad', better: 'good', steady: 'neutral', too_few: 'warn' };
const INITIAL_ROWS = 200;

export function AllRows({ report, children }: { report: WeeklyReport; children: ReactNode }) {
  const t = useTranslations('report');
  const format = useFormatter();
  const [search, setSearch] = useQueryState('q', { defaultValue: '' });
  const [dimension, setDimension] = useQueryState('dimension', { defaultValue: 'execution_success' });

  const matching = report.rows.filter(
    (row) => [row.dimension, 'all'].includes(dimension) && matcher(search)(row.subject),
  );
  const [shown, more] = useShortList(matching, INITIAL_ROWS);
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
            {shown.map((row) => (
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
      <ListFooter>{more}</ListFooter>
    </Panel>
  );
}
