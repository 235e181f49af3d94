import { useTranslations } from 'use-intl';
import { Panel } from '@/components/patterns/panel';
import { Link } from '@/components/ui/link';
import { routes } from '@/lib/domain/console-routes';
import { hasOfflineRuns, OFFLINE_COLUMNS, offlineCells, type WeeklyReport } from '@/lib/observe/reports/schema';

/** What evals and scenarios measured, beside the same figures in production. */
export function OfflineFigures({ report }: { report: WeeklyReport }) {
  const t = useTranslations('report.offline');
  if (!hasOfflineRuns(report)) return null;
  return (
    <Panel title={t('title')} note={t('note')} flush>
      <div className="overflow-x-auto print:overflow-visible">
        <table
          aria-label={t('title')}
          className="w-full text-right tabular-nums **:[td,th]:px-2 **:[td,th]:py-2 **:[td,th]:first:pl-4 **:[td,th]:first:text-left **:[td,th]:last:pr-4"
        >
          <thead className="text-xs text-muted">
            <tr>
              {OFFLINE_COLUMNS.map((column) => (
                <th key={column} scope="col" className="font-medium">
                  {t(`columns.${column}`)}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {report.offline.map((row) => (
              <tr key={row.figure} className="border-t">
                <th scope="row" className="font-medium">
                  <Link
                    href={routes.routing(['execution', 'completion'].includes(row.figure) ? 'scenarios' : 'evals')}
                    className="link"
                  >
                    {t(`figures.${row.figure}`)}
                  </Link>
                </th>
                {offlineCells(row).map((cell, index) => (
                  <td key={OFFLINE_COLUMNS[index + 1]}>{cell}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Panel>
  );
}
