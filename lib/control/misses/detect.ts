import { MASK } from '@/lib/domain/call/mask';
import { areSimilar } from '@/lib/gateway/routing';
import type { AgentSpan } from '@/lib/observe/traces';
import type { Miss, MissSignal } from './schema';

/** A model needs some seconds to read an error and call again. A later call is more likely a new request. */
const SWITCH_MS = 30_000;
/** Start times are stored in whole milliseconds. */
const ROUNDING_MS = 2;

/** The spans of one trace that serve one query. */
export interface Turn {
  query: string | null;
  routings: AgentSpan[];
  calls: AgentSpan[];
  /** The candidates of its routings, and of other routings just before it that no call has followed. */
  recalled: Set<string>;
}

export interface MissEvidence {
  /** For each span that feedback called wrong, the skill that the feedback expected. */
  reported: ReadonlyMap<string, string | null>;
  /** Whether the router would leave this skill out of its candidates. It is asked only if the agent did not route. */
  wouldNotRecall(query: string, skill: string): boolean;
}

/** A miss's id ends with its trace, so that a decision needs to read only those traces. */
export const traceOfMiss = (id: string): string => id.split(':').slice(2).join(':');

/** A model that passes the user's words with each call may word them differently when it tries again after a failure. */
const rewords = ({ kind, query }: AgentSpan, turn: Turn): boolean =>
  kind === 'call' &&
  turn.calls.at(-1)?.ok === false &&
  query !== null &&
  turn.query !== null &&
  areSimilar(query, turn.query);

/** Splits one trace wherever its query changes. A call without a query belongs to the latest query before it. */
export function turnsOf(spans: AgentSpan[]): Turn[] {
  const turns: Turn[] = [];
  for (const span of spans) {
    let turn = turns.at(-1);
    if (!turn || (span.query !== null && span.query !== turn.query && !rewords(span, turn))) {
      // An agent may search several times, and only then call what it found.
      const recalled = turn && !turn.calls.length ? turn.recalled : new Set<string>();
      turn = { query: span.query, routings: [], calls: [], recalled };
      turns.push(turn);
    }
    (span.kind === 'route' ? turn.routings : turn.calls).push(span);
    for (const name of span.recalled) turn.recalled.add(name);
  }
  return turns;
}

/** Whether the agent gave up this call for another skill. Looking something up and then trying again is not giving up. */
function isSwitch(call: AgentSpan, next?: AgentSpan, third?: AgentSpan): boolean {
  if (call.ok || !next || next.skill === call.skill || (third?.ok && third.skill === call.skill)) return false;
  const pause = next.startedAt.getTime() - call.startedAt.getTime() - call.latencyMs;
  return pause >= -ROUNDING_MS && pause <= SWITCH_MS;
}

function unrecalledCall({ routings, calls, recalled }: Turn, evidence: MissEvidence): AgentSpan | undefined {
  const isUnrecalled = ({ skill, query: own }: AgentSpan): boolean =>
    !recalled.has(skill ?? '') && (routings.length > 0 || (own !== null && evidence.wouldNotRecall(own, skill ?? '')));
  // The calls before the last call of a recalled skill only prepared it, for example by looking up an order.
  const served = calls.findLastIndex((call) => (routings.length || call.query) && !isUnrecalled(call));
  return calls.slice(served + 1).find((call) => call.errorCode !== 'SKILL_NOT_FOUND' && isUnrecalled(call));
}

/** The misses of one turn. Its query gives one miss, under the strongest signal, unless feedback names several calls. */
export function missesOf(turn: Turn, evidence: MissEvidence): Miss[] {
  const { routings, calls } = turn;
  const routing = routings.at(-1);
  // A query that is masked entirely could not be a case.
  const query = turn.query?.replaceAll(MASK, '').trim() ? turn.query : null;
  const missAt = (span: AgentSpan, signal: MissSignal, guess?: string | null, expected?: string | null): Miss => ({
    id: `${signal}:${span.id}:${span.traceId}`,
    trace_id: span.traceId,
    span_id: span.id,
    at: span.startedAt.toISOString(),
    signal,
    query,
    chosen: span.skill,
    routed: routing?.skill ?? null,
    expected: expected ?? null,
    guess: expected ? null : (guess ?? null),
    team: span.team ?? undefined,
    sample: span.sample,
  });

  const reported = [...routings, ...calls]
    .filter(({ id }) => evidence.reported.has(id))
    .map((span) => {
      const next = calls[calls.indexOf(span) + 1];
      const guess = next?.ok && next.skill !== span.skill ? next.skill : null;
      return missAt(span, 'wrong_skill', guess, evidence.reported.get(span.id));
    });
  const switched = calls.flatMap((call, index) =>
    isSwitch(call, calls[index + 1], calls[index + 2]) && !evidence.reported.has(call.id)
      ? missAt(call, 'switched', calls[index + 1]?.skill)
      : [],
  );
  // Without a query, nothing says where one request ends and the next begins.
  if (turn.query === null) return [...reported, ...switched];
  if (reported.length) return reported;
  // After several switches, the last one leads to the skill that the agent stayed with.
  if (switched.length) return switched.slice(-1);
  const unrecalled = unrecalledCall(turn, evidence);
  if (unrecalled) return [missAt(unrecalled, 'not_recalled', unrecalled.skill)];
  if (!routing || routing.skill !== null) return [];
  const used = calls.findLast(({ ok }) => ok);
  return [missAt(used ?? routing, 'no_skill', used?.skill)];
}

/** What the agent, or else the router, chose in place of the right skill. The most frequent comes first. */
export function wrongChoicesOf(misses: Miss[], right: string | null): string[] {
  const counts = new Map<string, number>();
  for (const { chosen, routed } of misses) {
    const wrong = [chosen, routed].find((name) => name !== null && name !== right);
    if (wrong) counts.set(wrong, (counts.get(wrong) ?? 0) + 1);
  }
  return [...counts].sort(([a, first], [b, second]) => second - first || (a < b ? -1 : 1)).map(([name]) => name);
}
