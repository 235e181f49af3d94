import { useTranslations } from 'use-intl';
import { Panel } from '@/components/patterns/panel';
import type { ReportRow, WeeklyReport } from '@/lib/observe/reports/schema';
import { groupBy } from '@/lib/util/collections';

import { Note, Trend, WeekFigure } from './row-parts';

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
