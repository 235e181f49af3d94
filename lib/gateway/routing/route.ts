import { originalIdOf } from '@/lib/domain/access/actor';
import { visibleTo } from '@/lib/domain/access/authorize';
import { type Caller, requestContext } from '@/lib/domain/call/context';
import type { RoutingRecorder } from '@/lib/domain/call/span';
import type { Candidate, RouteRequest, RouteResponse } from '@/lib/domain/routing/schema';
import { toolList } from '@/lib/domain/skill/provider-tools';
import type { Catalogue } from '@/lib/gateway/catalogue';
import type { ActorContext } from '@/lib/platform/context';
import type { Settings } from '@/lib/platform/settings';
import { millisecondsSince } from '@/lib/util/time';
import { featuresOf, type QueryTerm, termsOf } from './features';
import type { RankedSkill } from './ranking';
import type { Router } from './router';
import { indexedSkillOf, type SkillMap } from './snapshot';

export interface RouterContext extends ActorContext {
  router: Router;
  catalogue: Catalogue;
  callLog: RoutingRecorder;
  settings: Settings;
}

export type RouteParts = Pick<RouterContext, 'router' | 'settings' | 'now' | 'callLog'> & {
  catalogue: { skills: SkillMap } & Partial<Pick<Catalogue, 'toolNameOf'>>;
};

export const TOP_K = 5;
const MAX_MATCHED = 8;

export const rounded = (score: number): number => Math.round(score * 10_000) / 10_000;

export function explainCandidates(
  query: string,
  ranked: RankedSkill[],
  terms: QueryTerm[] = termsOf(query),
): Candidate[] {
  const wanted = new Set(terms.map(([, id]) => id));
  return ranked.map(({ skill: { definition, version }, score, threshold, parts: { lexical, meaning, penalty } }) => {
    const { profile } = indexedSkillOf(definition);
    const matched: Candidate['explanation']['matched'] = {};
    for (const field of ['name', 'description', 'triggers', 'parameters'] as const) {
      const shared = new Set<number>();
      for (const text of [profile[field]].flat())
        for (const id of featuresOf(text).ids) if (wanted.has(id)) shared.add(id);
      const words = terms.filter(([, id]) => shared.has(id)).map(([word]) => word);
      if (words.length) matched[field] = words.slice(0, MAX_MATCHED);
    }
    const parts = { lexical: rounded(lexical), meaning: meaning && rounded(meaning), penalty: rounded(penalty) };
    const explanation = { ...parts, matched };
    return { name: definition.name, version, score: rounded(score), threshold: rounded(threshold), explanation };
  });
}

/** Ranks the skills that a subject is offered, and puts the result in the trace. */
export async function route(
  { router, catalogue, callLog, settings, now }: RouteParts,
  request: RouteRequest,
  caller: Caller,
): Promise<RouteResponse> {
  const [startedAt, began] = [now(), performance.now()];
  const { query, tags, group, format } = request;
  const context = requestContext(caller, request);
  const { traceId, subject } = context;
  const rankRequest = { query, tags, group, subject: subject ?? traceId, top_k: request.top_k ?? TOP_K };
  const { candidates, shadow, terms, ...outcome } = await router.route(
    () => visibleTo(caller.actor, catalogue.skills),
    rankRequest,
    originalIdOf(caller.actor),
  );
  const routing = { ...outcome, candidates: explainCandidates(query, candidates, terms) };
  const definitions = candidates.map(({ skill }) => skill.definition);
  callLog.recordRouting({
    ...context,
    startedAt,
    latencyMs: millisecondsSince(began),
    definitions,
    input: { query, tags, group },
    output: { ...routing, shadow },
  });
  const listed = format ? toolList({ catalogue, settings }, definitions, format) : undefined;
  return { trace_id: traceId, ...routing, tools: listed?.tools, parameter_names: listed?.parameter_names };
}
