import { stringify } from 'csv-stringify/sync';
import { sumOf } from '@/lib/util/collections';
import { type Translator, translatorFor } from '@/lib/util/translator';
import { getReport, type ReportContext } from './report';
import {
  formatValue,
  hasOfflineRuns,
  OFFLINE_COLUMNS,
  offlineCells,
  type ReportQuery,
  type ReportRow,
  type RoutingFix,
  reportTitle,
  type WeeklyReport,
} from './schema';

const CSV_COLUMNS = 'week dimension subject level last_week this_week change calls verdict note includes_sample';
const TABLE_COLUMNS = ['dimension', 'subject', 'lastWeek', 'thisWeek', 'change', 'calls', 'verdict', 'note'] as const;

/** A spreadsheet would run "=1+1", and read "007" or "1-2" as a number or a date. */
const escapeForSpreadsheet = (text: string): string => (/^\s*[=+\-@\d＝＋－＠]|^[\t\r]/.test(text) ? `'${text}` : text);

/** Such as "Released · Proven better". */
const standingOf = (t: Translator, { state, proven_better, sample }: RoutingFix): string =>
  [t(`report.fixes.states.${state}`), proven_better && t('rollout.proven'), sample && t('report.fixes.sample')]
    .filter(Boolean)
    .join(' · ');

function csvOf({ week, team, rows, offline, fixes, has_sample }: WeeklyReport, t: Translator): string {
  const rounded = (figure: number): string => String(Number(figure.toFixed(4)));
  const fixRows = fixes.map((fix) => ({
    dimension: 'fix',
    subject: fix.skill,
    level: 'skill',
    change: fix.gain,
    calls: sumOf(Object.values(fix.selection ?? {}).map(({ right, wrong }) => right + wrong)),
    verdict: fix.proven_better ? 'better' : 'too_few',
    note: `${standingOf(t, fix)} (${fix.version}). ${fix.note}`,
  }));
  const offlineRows = offline.flatMap(({ figure, offline: { last_week, this_week, count } }) => {
    if (last_week === null && this_week === null) return [];
    const change = last_week === null || this_week === null ? null : this_week - last_week;
    const note = t(`report.offline.figures.${figure}`);
    return {
      dimension: `offline_${figure}`,
      subject: 'all',
      level: 'all',
      last_week,
      this_week,
      change,
      calls: count,
      note,
    };
  });
  const records = [...rows, ...offlineRows, ...fixRows].map((row) => ({
    ...row,
    week,
    team: team && escapeForSpreadsheet(team),
    includes_sample: has_sample ? 'yes' : 'no',
    subject: escapeForSpreadsheet(row.subject),
    note: escapeForSpreadsheet(row.note),
  }));
  return stringify(records, {
    bom: true,
    header: true,
    columns: [...CSV_COLUMNS.split(' '), ...(team ? ['team'] : [])],
    record_delimiter: 'windows',
    quoted_match: /[\r\n;\t]/,
    cast: { number: rounded },
  });
}

const escapeMarkdown = (text: string): string =>
  text.replace(/\s+/g, ' ').replace(/[\\`*[\]<>|~&#]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, '\\$&');

function markdownOf(report: WeeklyReport, locale: ReportQuery['locale'], origin: string): string {
  const t = translatorFor(locale);
  const { rows, unused, offered_never_called, without_cases, sequences } = report;
  const note = ({ evidence }: ReportRow): string =>
    evidence
      .map(({ text, href }) => (href ? `[${escapeMarkdown(text)}](<${origin}${href}>)` : escapeMarkdown(text)))
      .join(' ');
  const line = (cells: unknown[]): string => `| ${cells.join(' | ')} |`;
  const headings = TABLE_COLUMNS.map((column) => t(`report.columns.${column}`));
  const table = (some: ReportRow[]): string =>
    [
      line(headings),
      line(headings.map(() => '---')),
      ...some.map((row) => {
        const { dimension, level, subject } = row;
        const figures = [row.last_week, row.this_week].map((figure) => formatValue(dimension, figure));
        return line([
          t(`report.dimensions.${dimension}`),
          escapeMarkdown(t(`report.levels.${level}`, { subject })),
          ...figures,
          formatValue(dimension, row.change, true),
          `[${row.calls}](<${origin}${row.href}>)`,
          t(`report.verdicts.${row.verdict}`),
          note(row),
        ]);
      }),
    ].join('\n');
  const section = (title: string, items: string[]): string[] =>
    items.length ? [`## ${title}`, items.map((item) => `- ${escapeMarkdown(item)}`).join('\n')] : [];
  const tables = [
    [t('report.worse'), rows.filter(({ verdict }) => verdict === 'worse')],
    [t('report.rest'), rows.filter(({ verdict }) => verdict !== 'worse')],
  ] as const;
  const fixes = report.fixes.map((fix) => {
    const name = escapeMarkdown(`${fix.skill} ${fix.version}`);
    return `- ${fix.href ? `[${name}](<${origin}${fix.href}>)` : name} · ${standingOf(t, fix)}. ${escapeMarkdown(fix.note)}`;
  });
  const offlineHeadings = OFFLINE_COLUMNS.map((column) => t(`report.offline.columns.${column}`));
  const offline = [
    offlineHeadings,
    offlineHeadings.map(() => '---'),
    ...report.offline.map((one) => [t(`report.offline.figures.${one.figure}`), ...offlineCells(one)]),
  ];
  const neverCalled = offered_never_called.map((offers) => t('report.offers', offers));
  const paths = sequences.map(({ skills, count }) => t('report.sequence', { path: skills.join(' → '), count }));
  return `${[
    `# ${escapeMarkdown(reportTitle(t, report))}`,
    ...(report.has_sample ? [`> ${t('sample.included')}`] : []),
    escapeMarkdown(report.summary),
    ...(hasOfflineRuns(report) ? [`## ${t('report.offline.title')}`, offline.map(line).join('\n')] : []),
    ...(fixes.length ? [`## ${t('report.fixes.title')}`, fixes.join('\n')] : []),
    ...tables.flatMap(([title, some]) => (some.length ? [`## ${title}`, table(some)] : [])),
    ...section(t('report.unused'), unused),
    ...section(t('report.neverCalled'), neverCalled),
    ...section(t('report.withoutCases'), without_cases),
    ...section(t('report.sequences'), paths),
  ].join('\n\n')}\n`;
}

export async function exportReport(
  context: ReportContext & { origin: string },
  { format, ...query }: ReportQuery & { format: 'md' | 'csv' },
): Promise<{ filename: string; content: string }> {
  const report = await getReport(context, query);
  const content =
    format === 'csv' ? csvOf(report, translatorFor(query.locale)) : markdownOf(report, query.locale, context.origin);
  const team = report.team ? `-${report.team.replace(/[^\p{L}\p{N}]+/gu, '-')}` : '';
  return { filename: `skillops-${report.week}${team}.${format}`, content };
}
