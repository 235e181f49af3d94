import { CallsLink } from '@/components/health/calls-link';
import { Link } from '@/components/ui/link';
import {
  callsLinkOf,
  formatValue,
  isLatency,
  isPerfect,
  type ReportRow,
  type WeeklyReport,
} from '@/lib/observe/reports/schema';

const SPARK = { step: 12, height: 20, pad: 3 };

/** The scale covers at least 5 percentage points, or 20% of a latency, so that noise looks flat. */
export function Trend({ row: { dimension, trend, verdict } }: { row: ReportRow }) {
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

export function Note({ evidence }: Pick<ReportRow, 'evidence'>) {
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
export function WeekFigure({
  report,
  row,
  week,
}: {
  report: WeeklyReport;
  row: ReportRow;
  week: 'last_week' | 'this_week';
}) {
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
