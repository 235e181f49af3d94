import { z } from 'zod';
import { SAMPLE } from '@/lib/domain/access/actor';
import type { AuditAction } from '@/lib/domain/audit';
import { routes } from '@/lib/domain/console-routes';
import { formatRate } from '@/lib/domain/metrics/counting';
import type { TimeRange } from '@/lib/domain/metrics/time-ranges';
import { selectionSchema } from '@/lib/domain/rollout/schema';
import type { Database, Row } from '@/lib/platform/db';
import { groupBy } from '@/lib/util/collections';
import type { Translator } from '@/lib/util/translator';
import type { RoutingFix } from './schema';

/** What each event makes of a fix. */
const STATES = {
  'rollout.started': 'rolling_out',
  'rollout.proven': 'rolling_out',
  'skill.released': 'released',
  'rollout.withdrawn': 'withdrawn',
  'rollout.rolled_back': 'rolled_back',
  'skill.rolled_back': 'rolled_back',
  'rollout.replaced': 'replaced',
} satisfies Partial<Record<AuditAction, RoutingFix['state']>>;

const proofSchema = z.object({
  selection: selectionSchema,
  proven_better: z.boolean(),
  rollout_id: z.string().optional(),
  sample: z.boolean().optional(),
});

const stateAfter = ({ action }: Row.AuditEvent) => STATES[action as keyof typeof STATES];
const isSample = ({ actorId }: Row.AuditEvent): boolean => actorId === SAMPLE.id;

/** An event that ends a version names it in `before`. */
function versionIn(event: Row.AuditEvent): string {
  const isServing = stateAfter(event) === 'released' || stateAfter(event) === 'rolling_out';
  return String(Object(isServing ? event.after : event.before).version);
}

const keyOf = (event: Row.AuditEvent): string => JSON.stringify([event.target, versionIn(event), isSample(event)]);

/** What is known of a fix's gain. Only a proof says that the difference is more than chance. */
function describeGain(t: Translator, selection: RoutingFix['selection'], isProven: boolean) {
  if (!selection) return { gain: null, note: t('report.fixes.unmeasured') };
  const { stable, candidate } = selection;
  const [stable_total, total] = [stable.right + stable.wrong, candidate.right + candidate.wrong];
  if (!total || !stable_total) return { gain: null, note: t('report.fixes.noTraffic') };
  if (!stable.wrong && !candidate.wrong) return { gain: null, note: t('report.fixes.noMisses') };
  const [before, after] = [stable.wrong / stable_total, candidate.wrong / total];
  const counts = { count: candidate.wrong, total, stable_count: stable.wrong, stable_total };
  const measured = t('report.fixes.misses', { ...counts, before: formatRate(before), after: formatRate(after) });
  return {
    gain: before - after,
    note: isProven ? measured : measured + t('report.space') + t('report.fixes.unproven'),
  };
}

/** `events` are those of one version, from the one that puts it in the report. */
function fixOf(t: Translator, events: Row.AuditEvent[]): RoutingFix {
  const [first, last] = [events[0], events.at(-1)] as [Row.AuditEvent, Row.AuditEvent];
  const proofs = events.flatMap(({ after }) => proofSchema.safeParse(after).data ?? []);
  // A later rollout of the same version counts from zero.
  const proof = proofs.findLast(({ rollout_id }) => rollout_id === proofs[0]?.rollout_id);
  const { selection = null, proven_better = false, rollout_id } = proof ?? {};
  const href = rollout_id ? routes.rollout(rollout_id) : routes.skill(first.target, 'history');
  return {
    skill: first.target,
    version: versionIn(first),
    at: first.at.toISOString(),
    state: stateAfter(last),
    proven_better,
    selection,
    ...describeGain(
      t,
      selection,
      proofs.some((one) => one.proven_better),
    ),
    sample: isSample(first) || Boolean(proof?.sample),
    href: isSample(first) ? null : href,
  };
}

/** The routing changes that were proven or became stable in a week, with what has become of them since. */
export async function fixesOf(db: Database, t: Translator, { from, to }: TimeRange): Promise<RoutingFix[]> {
  const listed = await db.auditEvent.findMany({
    where: {
      action: { in: ['rollout.proven', 'skill.released'] },
      at: { gte: from, lt: to },
      after: { path: ['reroutes'], equals: true },
    },
    select: { id: true, target: true },
  });
  if (!listed.length) return [];
  const ids = new Set(listed.map(({ id }) => id));
  const skills = [...new Set(listed.map(({ target }) => target))];
  const events = await db.auditEvent.findMany({
    where: { target: { in: skills }, action: { in: Object.keys(STATES) }, at: { gte: from } },
    orderBy: [{ at: 'asc' }, { id: 'asc' }],
  });
  return [...groupBy(events, keyOf).values()]
    .flatMap((own) => {
      const start = own.findIndex(({ id }) => ids.has(id));
      return start < 0 ? [] : fixOf(t, own.slice(start));
    })
    .sort((a, b) => Number(b.proven_better) - Number(a.proven_better) || (b.gain ?? -2) - (a.gain ?? -2));
}
