import { SAMPLE } from '@/lib/domain/access/actor';
import type { AuditEvent } from '@/lib/domain/audit';
import { routes } from '@/lib/domain/console-routes';
import { HOUR, stepStarts, type TimeRange } from '@/lib/domain/metrics/time-ranges';
import { trafficEvents } from '@/lib/observe/audit';
import { type Health, type HealthRow, healthBy, mergeHealth, type StatsContext } from '@/lib/observe/traces';
import { groupBy } from '@/lib/util/collections';
import type { Language } from '@/lib/util/message';
import { nameOf } from '@/lib/util/names';
import { findChangePoint, fisherExactP, type Trials } from '@/lib/util/statistics';
import { addMs, HOUR_MS } from '@/lib/util/time';
import type { Translator } from '@/lib/util/translator';
import { DIMENSIONS, failuresFor } from './dimensions';
import { type Dimension, type Evidence, formatValue, isLatency } from './schema';
import { countsByOtherSkill, type WeekStats } from './week-stats';

/** How far before and after the estimated onset a change is taken to have come "just before" it. */
const NEAR = { beforeMs: 36 * HOUR_MS, afterMs: 8 * HOUR_MS };
const ROLLBACK_ACTION = /rolled_back|withdrawn/;

interface EvidenceContext extends Omit<StatsContext, 'settings'> {
  t: Translator;
  locale: Language;
  /** Formats a time in the report's language and time zone. */
  when(time: Date): string;
  weeks: [last: TimeRange, current: TimeRange];
  dimension: Dimension;
  skill: string;
  dependencies: string[];
  stats: [last: WeekStats, current: WeekStats];
}

/** The key whose count grew most, once last week's is scaled to this week's traffic. */
function largestIncrease({ stats }: EvidenceContext, countsOf: (stats: WeekStats) => Record<string, number>) {
  const before = new Map(Object.entries(countsOf(stats[0])));
  const scale = stats[1].health.calls / stats[0].health.calls || 1;
  const grown = Object.entries(countsOf(stats[1])).map(([key, count]) => ({
    key,
    count,
    before: before.get(key) ?? 0,
    growth: count - (before.get(key) ?? 0) * Math.min(scale, 1e6),
  }));
  return grown.filter(({ growth }) => growth > 0).sort((a, b) => b.growth - a.growth)[0];
}

function describeEvent(
  { t, when }: EvidenceContext,
  form: 'justBefore' | 'earlier' | 'later',
  { at, actor, action, target, before, after }: AuditEvent,
): Evidence {
  const version = String((ROLLBACK_ACTION.test(action) ? before : after)?.version ?? '');
  const what = t('evidence.event', {
    action: action.replace('.', '_'),
    skill: target,
    version,
    percent: String(after?.percent),
  });
  const href =
    typeof after?.rollout_id === 'string' ? routes.rollout(after.rollout_id) : routes.skill(target, 'history');
  const by = actor.name === SAMPLE.name ? '' : t('evidence.by', { who: actor.name });
  return { text: t(`evidence.${form}`, { what, by, when: when(new Date(at)) }), href };
}

/** The change that is the likely cause, and its rollback if there was one. */
function causeAndRollback(
  context: EvidenceContext,
  form: 'justBefore' | 'earlier',
  cause: AuditEvent | undefined,
  events: AuditEvent[],
): Evidence[] {
  if (!cause) return [];
  const ending = events.find(
    ({ at, action, target }) => at > cause.at && target === cause.target && ROLLBACK_ACTION.test(action),
  );
  return [describeEvent(context, form, cause), ...(ending ? [describeEvent(context, 'later', ending)] : [])];
}

/** Whether a version that first served in these weeks does clearly worse than the others. Logs alone can show this. */
function worseVersion(
  { t, weeks, skill, dimension }: EvidenceContext,
  series: HealthRow[],
  trialsOf: (health: Health) => Trials,
): Evidence[] {
  const versions = [...groupBy(series, ({ version }) => version)].filter(([version]) => version);
  return versions.slice(1).flatMap(([version, points]) => {
    const own = trialsOf(mergeHealth(points));
    const others = trialsOf(mergeHealth(series.filter((point) => point.version !== version)));
    const [rate = 0, usual = 0] = [own, others].map(({ bad, total }) => bad / total);
    if (!(isLatency(dimension) ? rate > 1.25 * usual : fisherExactP(others, own) < 0.001)) return [];
    const figures = {
      version,
      rate: formatValue(dimension, rate),
      usual: formatValue(dimension, usual),
      calls: own.total,
    };
    return {
      text: t(isLatency(dimension) ? 'evidence.slowerVersion' : 'evidence.version', figures),
      href: routes.callsInRange(
        { from: weeks[0].from, to: weeks[1].to },
        { skill, version, ...DIMENSIONS[dimension].calls?.all },
      ),
    };
  });
}

async function callEvidence(context: EvidenceContext): Promise<{ symptom: Evidence[]; causes: Evidence[] }> {
  const { db, t, when, weeks, dimension, skill } = context;
  const range = { from: weeks[0].from, to: weeks[1].to };
  const kindsOf = (health: Health) => failuresFor(dimension, context.stats[1])?.(health) ?? {};
  const grown = isLatency(dimension) ? undefined : largestIncrease(context, ({ health }) => kindsOf(health));
  const trialsOf = (health: Health): Trials => ({
    total: health.calls + (dimension === 'refusal_rate' ? health.refused : 0),
    bad: isLatency(dimension) ? health.latencyMs : (kindsOf(health)[grown?.key ?? ''] ?? 0),
  });
  const steps = stepStarts(range, HOUR, 'UTC');
  const hours = await healthBy(context, ['step', 'version'], { range, steps, filter: { skill } });
  const series = hours.filter((hour) => trialsOf(hour).total);
  const onset = series[findChangePoint(series.map(trialsOf))]?.step ?? range.from;
  const symptom: Evidence[] = [];
  if (isLatency(dimension))
    symptom.push({
      text: t('evidence.slower', { when: when(onset) }),
      href: routes.callsInRange({ from: onset, to: range.to }, { skill }),
    });
  else if (grown)
    symptom.push({
      text: t(grown.key ? 'evidence.code' : 'evidence.fallbacks', {
        ...grown,
        key: nameOf('codes', grown.key, context.locale),
        when: when(onset),
      }),
      href: routes.callsInRange(
        weeks[1],
        grown.key ? { skill, error_code: grown.key } : { skill, outcome: 'fallback' },
      ),
    });

  const step = isLatency(dimension)
    ? undefined
    : largestIncrease(context, (stats) => countsByOtherSkill(stats, 'dragged'));
  const drags =
    step && step.growth >= (grown?.growth ?? 0) / 3
      ? [
          {
            text: t('evidence.dragged', step),
            href: routes.callsInRange(weeks[1], { skill: step.key, failed_in: skill }),
          },
        ]
      : [];
  const from = addMs(range.from, -NEAR.beforeMs);
  const events = await trafficEvents(db, [skill, ...context.dependencies], { ...range, from });
  const distance = ({ at }: AuditEvent): number => Date.parse(at) - onset.getTime();
  const near = events.filter((event) => distance(event) > -NEAR.beforeMs && distance(event) < NEAR.afterMs);
  // A change before the onset is preferred. The onset is only an estimate, so an hour later still counts.
  const cause = near.findLast((event) => distance(event) < HOUR_MS && !ROLLBACK_ACTION.test(event.action)) ?? near[0];
  const form = cause && distance(cause) >= HOUR_MS ? 'earlier' : 'justBefore';
  return {
    symptom,
    causes: [...drags, ...worseVersion(context, series, trialsOf), ...causeAndRollback(context, form, cause, events)],
  };
}

async function routingEvidence(context: EvidenceContext): Promise<{ symptom: Evidence[]; causes: Evidence[] }> {
  const { db, t, weeks, dimension, skill } = context;
  const [move] = (DIMENSIONS[dimension].moves ?? [])
    .flatMap((measure) => {
      const grown = largestIncrease(context, (stats) => countsByOtherSkill(stats, measure));
      return grown ? { ...grown, measure } : [];
    })
    .sort((a, b) => b.growth - a.growth);
  const taker = move && move.measure !== 'wrong_skill' ? move.key : skill;
  const events = await trafficEvents(db, [taker, skill], { from: weeks[0].from, to: weeks[1].to });
  const changes = events.filter(({ action }) => !ROLLBACK_ACTION.test(action));
  const cause = changes.findLast(({ target }) => target === taker) ?? changes.at(-1);
  const href =
    dimension === 'eval_accuracy'
      ? routes.skill(skill, 'routing')
      : routes.callsInRange(weeks[1], { skill: taker, meant_for: taker === skill ? move?.key : skill });
  return {
    symptom: move ? [{ text: t(`evidence.${move.measure}`, move), href }] : [],
    causes: causeAndRollback(context, 'earlier', cause, events),
  };
}

/** Why one skill got worse, as far as the evidence goes. */
export async function evidenceFor(context: EvidenceContext): Promise<Evidence[]> {
  const { dimension, stats } = context;
  const isAboutCalls = isLatency(dimension) || failuresFor(dimension, stats[1]);
  const { symptom, causes } = await (isAboutCalls ? callEvidence : routingEvidence)(context);
  return [...symptom, ...(causes.length ? causes : [{ text: context.t('evidence.noCause'), href: null }])];
}
