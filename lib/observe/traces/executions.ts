import { randomUUID } from 'node:crypto';
import type { Actor } from '@/lib/domain/access/actor';
import { authorize } from '@/lib/domain/access/authorize';
import { requestContext } from '@/lib/domain/call/context';
import type { ErrorCode } from '@/lib/domain/call/schema';
import type { FinishedCall, FinishedSpan } from '@/lib/domain/call/span';
import { loggedArm } from '@/lib/domain/rollout/logged-arm';
import { type Definition, definitionSchema } from '@/lib/domain/skill/definition';
import { withOwnNames } from '@/lib/domain/skill/parameter-aliases';
import { isPlausibleStart, MAX_AGE_DAYS } from '@/lib/domain/traces/external';
import { type Execution, executionSchema, type ImportedExecutions } from '@/lib/domain/traces/schema';
import type { Catalogue } from '@/lib/gateway';
import type { ActorContext } from '@/lib/platform/context';
import { mapInSlices } from '@/lib/platform/pacing';
import { chunksOf } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { uuidOf } from '@/lib/util/ids';
import { msg, withPath } from '@/lib/util/message';
import { zodErrorMessage } from '@/lib/util/zod-fields';
import type { CallLog } from './call-log';
import { registerExternalNames } from './rollup-names';
import { ensurePartitions, insertSpans } from './store';

const ROWS_PER_INSERT = 1000;
export const FAILED_ELSEWHERE = 'It failed where it ran.';
/** Nothing is known to be sensitive in the calls of a skill that is not registered. */
export const UNREGISTERED = definitionSchema.parse({ name: '', kind: 'code', description: '' });

/** Enough of a logged call to find an OpenTelemetry span that reports it again. */
export type ClientCall = { actor: Actor; skill: string; start: number; end: number };

function toFinishedCall(row: Execution, id: string, definition: Definition, actor: Actor): FinishedCall {
  const code = (row.error_code ?? 'EXECUTION_FAILED') as ErrorCode;
  const error = { code, message: FAILED_ELSEWHERE, retryable: false, hint: row.hint ?? null };
  const span: FinishedSpan = {
    id,
    parentId: null,
    kind: 'call',
    skill: definition.name || row.skill,
    definition,
    version: row.version,
    startedAt: new Date(row.started_at),
    latencyMs: row.latency_ms,
    input: row.input,
    inputValid: row.ok,
    outcome: row.ok ? { ok: true, data: row.output } : { ok: false, error, data: row.output },
    fallback: row.fallback ?? false,
  };
  return { ...requestContext({ actor, source: 'external' }, row), spans: [span] };
}

/** Stores external calls before it answers, so a sender that gets no answer can safely send them again. */
export async function importExecutions(
  context: ActorContext & {
    catalogue: Catalogue;
    callLog: CallLog;
    otlp: { noteClientCalls(calls: ClientCall[]): void };
  },
  { executions }: { executions: unknown[] },
): Promise<ImportedExecutions> {
  const { db, actor, now, catalogue, callLog } = context;
  const rejected: ImportedExecutions['rejected'] = [];
  const lines = new Map<string, string>();
  /** Data format 1 hashed an id without its skill, so duplicates are also looked up under that hash. */
  const formerIds = new Map<string, string>();
  const taken: Execution[] = [];
  const at = now();
  await mapInSlices(executions, (given, index) => {
    const { data: row, error } = executionSchema.safeParse(given);
    if (!row) return rejected.push({ index, message: zodErrorMessage(error) });
    if (!isPlausibleStart(Date.parse(row.started_at), at.getTime()))
      return rejected.push({ index, message: msg('call.row_out_of_range', { days: MAX_AGE_DAYS }) });
    const skill = catalogue.skills.get(catalogue.resolveAlias(row.skill)) ?? null;
    if (!authorize(actor, 'execute', skill)) return rejected.push({ index, message: msg('call.row_out_of_scope') });
    const definition = skill?.shown.definition ?? UNREGISTERED;
    // A sensitive parameter is masked by its own name.
    row.input = withOwnNames(definition.parameters, row.input);
    taken.push({ ...row, skill: definition.name || row.skill });
    // An id belongs to its skill, so that one sender's ids cannot make another's rows look like duplicates.
    const id = row.id === null || row.id === undefined ? randomUUID() : uuidOf(`execution ${row.skill}\0${row.id}`);
    formerIds.set(id, uuidOf(`execution ${row.id ?? id}`));
    const call = toFinishedCall(row, id, definition, actor);
    for (const span of call.spans) Object.assign(span, loggedArm(skill, row));
    return lines.has(id) || lines.set(id, callLog.rows.linesOf(call).trimEnd());
  });
  if (executions.length && !lines.size) {
    const errors = rejected.map(({ index, message }) => ({ path: `executions.${index}`, message }));
    throw new Refusal('invalid_request', msg('call.no_row_taken', { fault: errors.slice(0, 1).map(withPath) }), errors);
  }

  const warnings = await registerExternalNames(context, taken);
  await ensurePartitions(db, [...lines.values()]);
  let accepted = 0;
  for (const ids of chunksOf([...lines.keys()], ROWS_PER_INSERT))
    accepted += await db.$transaction(async (tx) => {
      const fresh = await tx.$queryRaw<{ id: string }[]>`
        INSERT INTO imported_ids SELECT id, ${at} FROM unnest(${ids}::uuid[], ${ids.map((id) => formerIds.get(id))}::uuid[]) AS given (id, former)
        WHERE NOT EXISTS (SELECT FROM imported_ids WHERE imported_ids.id = former) ORDER BY id ON CONFLICT DO NOTHING RETURNING id`;
      const freshLines = fresh.flatMap(({ id }) => lines.get(id)?.split('\n') ?? []);
      await insertSpans(tx, freshLines);
      return fresh.length;
    });
  context.otlp.noteClientCalls(
    taken.map(({ skill, started_at, latency_ms }) => {
      const start = Date.parse(started_at);
      return { actor, skill, start, end: start + latency_ms };
    }),
  );
  return {
    accepted,
    duplicates: executions.length - rejected.length - accepted,
    rejected,
    warnings: warnings.length ? warnings : undefined,
  };
}
