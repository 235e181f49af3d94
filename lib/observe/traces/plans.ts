import type { Masker } from '@/lib/domain/call/mask';
import type { RecordedPlan } from '@/lib/domain/call/span';

/** The row names no skill and has no query, so no figure counts it, on this server or on an older one. */
export function planRow(plan: RecordedPlan, inputs: unknown[], masker: Masker): object {
  const { id, traceId, subject, user, caller, startedAt, steps, outcome } = plan;
  return {
    started_at: startedAt.toISOString(),
    id,
    trace_id: traceId,
    kind: 'plan',
    skill: '',
    ok: true,
    fallback: false,
    dry_run: false,
    latency_ms: 0,
    source: caller.source,
    subject,
    end_user: user,
    key_id: caller.actor.type === 'key' ? caller.actor.id : null,
    caller: caller.actor.name,
    input: inputs.map((input) => masker.value(input)),
    // The name of a skill that was not offered is a model's own text.
    output: outcome.map((one, index) => (steps[index]?.definition ? one : { ...one, skill: masker.text(one.skill) })),
    warnings: [],
    terms: [],
  };
}
