import { DateTime } from 'luxon';
import type { TimeRange } from '@/lib/domain/metrics/time-ranges';
import type { Catalogue } from '@/lib/gateway';
import { skillsOfTeam } from '@/lib/observe/health';
import { countFeedback, OTHER_SKILL, type StatsContext, updateDayCounts } from '@/lib/observe/traces';
import { mapInSlices } from '@/lib/platform/pacing';
import { groupBy, sumOf } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { type Translator, translatorFor } from '@/lib/util/translator';
import { type Week, weekAfter, weekAt, weekNamed } from '@/lib/util/weeks';
import { DIMENSIONS } from './dimensions';
import { evidenceFor } from './evidence';
import { fixesOf } from './fixes';
import { maintenanceSuggestions } from './maintenance';
import { offlineFigures } from './offline';
import {
  callsLinkOf,
  type Dimension,
  dimensionSchema,
  type Evidence,
  formatValue,
  type ReportQuery,
  type ReportRow,
  verdictSchema,
  type WeeklyReport,
} from './schema';
import { figureOf, trialsOf, verdictsOf } from './verdicts';
import {
  countsByOtherSkill,
  EMPTY_STATS,
  mergeWeekStats,
  readWeekStats,
  type StatsBySkill,
  type WeekStats,
} from './week-stats';

export type ReportContext = StatsContext & { catalogue: Catalogue };

const TREND_WEEKS = 6;
/** The most worse rows that get evidence. If there are more, they probably share one cause. */
const MAX_ROWS_WITH_EVIDENCE = 40;

interface ReportSubject {
  name: string;
  level: ReportRow['level'];
  members: string[];
  /** Oldest first. */
  weeks: WeekStats[];
  fourWeeks: WeekStats;
}
type DraftRow = [ReportSubject, ReportRow];

export function resolveWeek(name: string, { settings: { timezone }, now }: StatsContext): Week {
  const current = weekAt(now(), timezone);
  const week = name === 'current' ? current : name === 'last' ? weekAfter(current, -1) : weekNamed(name, timezone);
  if (!week) throw new Refusal('invalid_request', msg('request.bad_week', { example: current.name }));
  return week;
}

/** A flow that finishes counts as completed, even without feedback. */
function countFlows({ skills }: StatsBySkill, catalogue: Catalogue): void {
  for (const [name, { health, counts }] of skills) {
    if (catalogue.skills.get(name)?.shown.definition.kind !== 'flow') continue;
    const invalid = health.errors.INVALID_PARAMS ?? 0;
    const failed = Math.max(counts.failed ?? 0, health.failures - invalid);
    const completed = Math.max(0, health.calls - invalid - failed);
    skills.set(name, { health, counts: { ...counts, failed, completed } });
  }
}

function subjectsOf(history: StatsBySkill[], { skills }: Catalogue, by: ReportQuery['by']): ReportSubject[] {
  // If all calls of unregistered names were refused, a model made the names up. They count in totals, but get no row.
  const namesIn = (week: StatsBySkill): string[] =>
    [...week.skills].flatMap(([name, { health }]) => (name !== OTHER_SKILL || health.calls ? name : []));
  const names = [...new Set(history.slice(-2).flatMap(namesIn))].sort();
  const subject = (level: ReportSubject['level'], name: string, members: string[]): ReportSubject => {
    const weeks = history.map((week) => {
      if (level === 'skill') return week.skills.get(name) ?? EMPTY_STATS;
      const inside = new Set(level === 'all' ? week.skills.keys() : members);
      const stats = mergeWeekStats([...inside].flatMap((skill) => week.skills.get(skill) ?? []));
      // A query that one member lost to another is counted already, as the other's wrong call.
      const lost = Object.entries(countsByOtherSkill(stats, 'lost')).flatMap(([taker, count]) =>
        inside.has(taker) ? [] : count,
      );
      return { ...stats, counts: { ...stats.counts, lost: sumOf(lost) } };
    });
    return { name, level, members, weeks, fourWeeks: mergeWeekStats(weeks.slice(-4)) };
  };
  const sets = [...groupBy(names, (name) => skills.get(name)?.shown.definition[by])];
  return [
    subject('all', 'all', names),
    ...sets.flatMap(([name, members]) => (name ? subject(by, name, members) : [])),
    ...names.map((name) => subject('skill', name, [name])),
  ];
}

function rowsOf(dimension: Dimension, subjects: ReportSubject[], range: TimeRange & { team?: string }): DraftRow[] {
  const { applies = () => true } = DIMENSIONS[dimension];
  const measured = subjects.filter(({ weeks }) =>
    weeks.slice(-2).some((stats) => applies(stats) && trialsOf(dimension, stats).total),
  );
  return [...groupBy(measured, ({ level }) => level === 'skill')].flatMap(([areSkills, family]) => {
    const lastTwoWeeks = family.map(({ weeks }) => weeks.slice(-2));
    const verdicts = verdictsOf(dimension, lastTwoWeeks, areSkills && dimension === 'execution_success');
    return family.map((subject, index): DraftRow => {
      const { name, level, weeks, fourWeeks } = subject;
      const trend = weeks.map((stats) => figureOf(dimension, stats));
      const [last_week = null, this_week = null] = trend.slice(-2);
      const row: ReportRow = {
        dimension,
        subject: name,
        level,
        last_week,
        this_week,
        change: last_week === null || this_week === null ? null : this_week - last_week,
        calls: trialsOf(dimension, weeks.at(-1) ?? EMPTY_STATS).total,
        verdict: verdicts[index] ?? 'too_few',
        note: '',
        evidence: [],
        trend,
        four_weeks: { value: figureOf(dimension, fourWeeks), calls: trialsOf(dimension, fourWeeks).total },
        href: callsLinkOf({ dimension, level, subject: name }, range),
      };
      return [subject, row];
    });
  });
}

function summaryOf(t: Translator, rows: ReportRow[], list: Intl.ListFormat): string {
  const overall = rows.find(({ level, dimension }) => level === 'all' && dimension === 'execution_success');
  if (!overall?.calls) return t('report.summary.none');
  const skillsThat = (holds: (row: ReportRow) => boolean): string[] => [
    ...new Set(rows.filter((row) => row.level === 'skill' && holds(row)).map(({ subject }) => subject)),
  ];
  const worse = skillsThat(({ verdict }) => verdict === 'worse');
  const quiet = skillsThat(
    ({ verdict, dimension, subject }) =>
      verdict === 'too_few' && dimension === 'execution_success' && !worse.includes(subject),
  );
  const rate = formatValue('execution_success', overall.this_week);
  const before = formatValue('execution_success', overall.last_week);
  const isFirstWeek = overall.last_week === null;
  const broadly = rows.some(({ verdict }) => verdict === 'worse');
  const names = list.format(worse.slice(0, 8)) + (worse.length > 8 ? '…' : '');
  return [
    t(isFirstWeek ? 'report.summary.first' : 'report.summary.calls', { calls: overall.calls, rate, before }),
    worse.length > 0 && t('report.summary.worse', { count: worse.length, names }),
    worse.length === 0 && !isFirstWeek && t(broadly ? 'report.summary.broadly' : 'report.summary.nothing'),
    quiet.length > 0 && !isFirstWeek && t('report.summary.quiet', { count: quiet.length }),
  ]
    .filter(Boolean)
    .join(t('report.space'));
}

export async function getReport(
  context: ReportContext,
  { week: name, by, locale, team }: ReportQuery,
): Promise<WeeklyReport> {
  const { db, catalogue, settings, now } = context;
  const week = resolveWeek(name, context);
  const last = weekAfter(week, -1);
  const teamSkills = team === undefined ? undefined : new Set(skillsOfTeam(catalogue, team));
  const isIncluded = (skill: string): boolean => teamSkills?.has(skill) ?? true;
  await countFeedback(context);
  await updateDayCounts(context, { from: last.from, to: week.to });
  const history = await Promise.all(
    Array.from({ length: TREND_WEEKS }, (_, index) => readWeekStats(context, weekAfter(week, index + 1 - TREND_WEEKS))),
  );
  for (const one of history) {
    for (const skill of one.skills.keys()) if (!isIncluded(skill)) one.skills.delete(skill);
    countFlows(one, catalogue);
  }
  const current = history.at(-1) as StatsBySkill;
  const { range } = current;
  const hasBegun = week.from <= now();
  const subjects = hasBegun ? subjectsOf(history, catalogue, by) : [];
  const drafts = (
    await mapInSlices(dimensionSchema.options, (dimension) => rowsOf(dimension, subjects, { ...range, team }))
  ).flat();
  const t = translatorFor(locale);
  const list = new Intl.ListFormat(locale, { style: locale === 'en' ? 'long' : 'narrow' });
  const when = (time: Date): string =>
    DateTime.fromJSDate(time, { zone: settings.timezone }).setLocale(locale).toFormat(t('report.timeFormat'));
  const worse = drafts.filter(([, { verdict, level }]) => verdict === 'worse' && level === 'skill');

  async function explain({ name: skill, level, members, weeks }: ReportSubject, row: ReportRow): Promise<Evidence[]> {
    const { dimension, verdict, four_weeks } = row;
    if (verdict === 'too_few') {
      const text = t('evidence.tooFew', { value: formatValue(dimension, four_weeks.value), calls: four_weeks.calls });
      return [{ text, href: callsLinkOf(row, { from: weekAfter(week, -3).from, to: range.to, team }) }];
    }
    if (verdict !== 'worse') return [];
    if (level !== 'skill') {
      const names = worse
        .filter(([, other]) => other.dimension === dimension && members.includes(other.subject))
        .map(([{ name }]) => name);
      const listed = list.format(names.slice(0, 8));
      return [{ text: names.length ? t('evidence.members', { names: listed }) : t('evidence.noMember'), href: null }];
    }
    if (worse.findIndex(([, one]) => one === row) >= MAX_ROWS_WITH_EVIDENCE)
      return [{ text: t('evidence.many'), href: null }];
    const stats = weeks.slice(-2) as [WeekStats, WeekStats];
    const dependencies = catalogue.dependenciesOf(skill);
    return evidenceFor({ db, now, t, locale, when, weeks: [last, range], dimension, skill, stats, dependencies });
  }
  const rows = await Promise.all(
    drafts.map(async ([subject, row]) => {
      const evidence = await explain(subject, row);
      return { ...row, evidence, note: evidence.map(({ text }) => text).join(t('report.space')) };
    }),
  );
  rows.sort((a, b) => verdictSchema.options.indexOf(a.verdict) - verdictSchema.options.indexOf(b.verdict));
  const fixes = (await fixesOf(db, t, week)).filter(({ skill }) => isIncluded(skill));
  const proven = fixes.filter(({ proven_better }) => proven_better).length;
  const aboutFixes = fixes.length ? t('report.space') + t('report.summary.fixes', { count: fixes.length, proven }) : '';

  return {
    week: week.name,
    team: team ?? null,
    from: week.from.toISOString(),
    to: week.to.toISOString(),
    timezone: settings.timezone,
    counted_to: range.to.toISOString(),
    previous_week: last.name,
    previous_from: last.from.toISOString(),
    next_week: week.to <= now() ? weekAfter(week, 1).name : null,
    so_far: hasBegun && week.to > now(),
    issued_at: (await db.report.findUnique({ where: { week: week.name } }))?.madeAt.toISOString() ?? null,
    has_sample: subjects[0]?.weeks.slice(-2).some(({ health }) => health.sample > 0) ?? false,
    summary: hasBegun ? summaryOf(t, rows, list) + aboutFixes : t('report.summary.future'),
    rows,
    offline: await offlineFigures(db, [last, week], rows, teamSkills),
    fixes,
    ...(await maintenanceSuggestions(db, catalogue, current, isIncluded)),
    ...(!hasBegun && { unused: [] }),
  };
}
