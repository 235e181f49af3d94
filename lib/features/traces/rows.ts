import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { Masker } from '@/lib/core/mask';
import { parametersOf } from '@/lib/core/parameters';
import { storableText } from '@/lib/core/storable';
import type { FinishedCall, FinishedSpan } from '@/lib/features/executor';
import { secretValues } from '@/lib/platform/secrets';
import { type FinishedRouting, findSensitive, routingRow } from './routings';
import { marksSensitive, maskBySchema } from './sensitive';
import { searchTerms } from './terms';

const TRACE_MEMORY = { ttl: 3_600_000, maxSize: 4_000_000, maxEntrySize: 100_000 };
/** An unknown skill's input is stored with its names and none of its values. */
const NOTHING_DESCRIBED = { properties: {} };

/** Turns finished calls into the rows of `spans`, masked, as lines of JSON. */
export class SpanRows {
  /** A value that one call showed to be sensitive stays masked in the later calls of its trace. */
  private readonly recent = new LRUCache<string, Set<string>>({
    ...TRACE_MEMORY,
    sizeCalculation: (values) => [...values].reduce((size, value) => size + value.length + 32, 128),
  });

  /** A query comes before the call that shows which of its words are sensitive, so it may have to be masked again. */
  private readonly routings = new LRUCache<string, [id: string, FinishedRouting][]>({
    ...TRACE_MEMORY,
    sizeCalculation: (all) =>
      all.reduce((size, [, { input, output }]) => size + input.query.length + 200 * output.candidates.length, 128),
  });

  constructor(private readonly skillEnv: string[]) {}

  lineOfRouting(routing: FinishedRouting): string {
    const { traceId } = routing;
    const id = randomUUID();
    const found = new Set(this.recent.get(traceId));
    findSensitive(routing, found);
    if (found.size) this.recent.set(traceId, found);
    this.routings.set(traceId, [...(this.routings.get(traceId) ?? []).slice(-20), [id, routing]]);
    return `${JSON.stringify(routingRow(id, routing, new Masker(found)))}\n`;
  }

  private maskedAgain(traceId: string, masker: Masker): string {
    return (this.routings.get(traceId) ?? [])
      .filter(([, { input }]) => masker.text(input.query) !== input.query)
      .map(([id, routing]) => `${JSON.stringify({ ...routingRow(id, routing, masker), replaces: true })}\n`)
      .join('');
  }

  linesOf({ traceId, subject, dryRun, caller, spans }: FinishedCall): string {
    const found = new Set(this.recent.get(traceId));
    const payloads = spans.map((span) => ({ span, ...maskPayloads(span, found) }));
    if (found.size) this.recent.set(traceId, found);
    const secrets = spans.flatMap(({ definition }) => definition?.secrets ?? []);
    const masker = new Masker([...found, ...secretValues(secrets, this.skillEnv)]);

    let lines = found.size ? this.maskedAgain(traceId, masker) : '';
    for (const { span, input, output } of payloads) {
      const { outcome } = span;
      const text = (value: string | null | undefined): string | undefined => (value ? masker.text(value) : undefined);
      // `started_at` comes first: the drain reads the day from there without parsing the line.
      const row = {
        started_at: span.startedAt.toISOString(),
        id: span.id,
        trace_id: traceId,
        parent_id: span.parentId,
        kind: span.kind,
        skill: storableText(span.skill),
        version: span.version,
        ok: outcome.ok,
        error_code: outcome.ok ? null : outcome.error.code,
        fallback: span.fallback,
        dry_run: dryRun,
        latency_ms: span.latencyMs,
        source: caller.source,
        subject,
        key_id: caller.actor.type === 'key' ? caller.actor.id : null,
        caller: caller.actor.name,
        rollout_id: span.countsFor?.id,
        percent: span.countsFor?.percent,
        arm: span.arm,
        query: text(span.query),
        input: masker.value(input),
        output: masker.value(output),
        error: outcome.ok
          ? null
          : {
              ...outcome.error,
              message: text(outcome.error.message) ?? '',
              hint: text(outcome.error.hint) ?? null,
              reason: text(outcome.error.reason),
              faults: outcome.error.faults?.map(({ path, message }) => ({
                path: masker.text(path),
                message: masker.text(message),
              })),
              stack: text(outcome.stack),
            },
        printed: text(span.printed),
        warnings: span.warnings.map((warning) => masker.text(warning)),
        terms: searchTerms(input, masker),
      };
      lines += `${JSON.stringify(row)}\n`;
    }
    return lines;
  }
}

function maskPayloads(
  { definition, input, inputValid, outcome }: FinishedSpan,
  found: Set<string>,
): { input: unknown; output: unknown } {
  const output = outcome.data;
  if (!definition) return { input: maskBySchema(input, NOTHING_DESCRIBED, false, found), output };
  const { parameters, returns } = definition;
  return {
    input: marksSensitive(parameters) ? maskBySchema(input, parametersOf(definition), inputValid, found) : input,
    output: marksSensitive(returns) ? maskBySchema(output, returns, outcome.ok, found) : output,
  };
}
