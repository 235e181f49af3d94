import { findAllValues } from '@/lib/domain/call/find-values';
import type { Masker } from '@/lib/domain/call/mask';
import type { FinishedRouting } from '@/lib/domain/call/span';
import type { Definition } from '@/lib/domain/skill/definition';
import { marksSensitive } from '@/lib/domain/skill/sensitive';
import { secretMasker } from '@/lib/platform/secrets';
import { withStoredMessages } from '@/lib/util/stored-messages';
import { searchTerms } from './search-terms';
import { maskBySchema } from './sensitive';

/** Adds to `found` the parts of a query that would fill a sensitive parameter of these skills. */
export function findSensitive(definitions: Definition[], query: string, found: Set<string>): void {
  for (const { parameters } of definitions)
    for (const [name, values] of marksSensitive(parameters) ? findAllValues(parameters, query) : [])
      for (const value of values) maskBySchema({ [name]: value }, parameters, true, found);
}

export function routingRow(id: string, routing: FinishedRouting, masker: Masker): object {
  const { traceId, subject, user, caller, startedAt, latencyMs, input, output } = routing;
  const query = masker.text(input.query);
  // A matched word could be a part of what was masked.
  const withoutMatches = output.candidates.map((one) => ({ ...one, explanation: { ...one.explanation, matched: {} } }));
  return {
    started_at: startedAt.toISOString(),
    id,
    trace_id: traceId,
    kind: 'route',
    skill: output.decision ?? '',
    version: output.decision && output.candidates[0]?.version,
    ok: true,
    fallback: false,
    dry_run: false,
    latency_ms: latencyMs,
    source: caller.source,
    subject,
    end_user: user,
    key_id: caller.actor.type === 'key' ? caller.actor.id : null,
    caller: caller.actor.name,
    query,
    input: secretMasker().hide({ ...input, query }),
    output: withStoredMessages(query === input.query ? output : { ...output, candidates: withoutMatches }),
    warnings: [],
    terms: searchTerms(input.query, masker),
  };
}
