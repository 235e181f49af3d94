import { withOwnNames } from '@/lib/domain/skill/parameter-aliases';
import type { IdempotencyKeys } from '@/lib/gateway/idempotency';
import { maskerFor } from '@/lib/platform/secrets';
import { combine } from '@/lib/util/collections';
import { type CallContext, resolveCall, type Stage } from '../context';

/** An approved call runs once in any case, and its request answers the repeats. */
export const usesIdempotencyKey = ({ idempotencyKey, depth, request }: CallContext): boolean =>
  Boolean(idempotencyKey) && depth === 0 && !request.dryRun && !request.caller.approval;

/** Calls from outside that share an idempotency key run once. The later ones get the first answer again. */
export const idempotency =
  (store: IdempotencyKeys | undefined, skillEnv: string[]): Stage<CallContext> =>
  async (call, next) => {
    if (!store) return next(call);
    const definition = resolveCall(call).skill?.definition;
    // A repeat is the same call whether it uses a parameter's alias or its own name.
    const input = withOwnNames(definition?.parameters, call.input);
    const { replayOf, ...result } = await store.once(combine(call, { input }), definition, () => next(call));
    if (!replayOf) return { definition, input, ...result };
    const { outcome, version, fallback, approvalId } = result;
    // In data format 1, an answer was stored with whatever secret it held.
    const masker = maskerFor(definition ? [definition] : [], skillEnv, 'result');
    return {
      kind: 'replay',
      outcome: outcome.ok ? { ok: true, ...masker.hide({ data: outcome.data, mcp: outcome.mcp }) } : outcome,
      definition,
      input,
      version,
      fallback,
      approvalId,
      warnings: [`This is the answer of an earlier call, in trace ${replayOf}.`],
    };
  };
