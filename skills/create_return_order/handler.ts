import { type Return, returnId, Shop, totalCents } from '../shared/shop';
import { type Context, SkillError } from '../shared/skill';

interface Input {
  order_id: string;
  reason: string;
}

/** Runs before `run`, and alone in a dry run, so it must change nothing. */
export async function validate({ order_id }: Input, ctx: Context): Promise<string | undefined> {
  const policy = await ctx.call<{ allowed: boolean; reason: string }>('check_return_policy', { order_id });
  return policy.allowed ? undefined : policy.reason;
}

export default async function run({ order_id, reason }: Input, ctx: Context) {
  const shop = new Shop(ctx.dataDir);
  const isRepeat = (other: Return) => ctx.idempotencyKey !== null && other.idempotency_key === ctx.idempotencyKey;
  const answer = async ({ return_id, refund_cents }: Return) => {
    return { return_id, order_id, status: await shop.returnStatus(return_id), refund_cents };
  };

  const earlier = await shop.returnsOf(order_id);
  const repeated = earlier.find(isRepeat);
  if (repeated) return answer(repeated);
  const latest = earlier.at(-1);
  if (latest && (await shop.returnStatus(latest.return_id)) === 'open') throw alreadyOpen(latest);

  const wanted: Return = {
    return_id: returnId(order_id, earlier.length + 1),
    order_id,
    reason,
    refund_cents: totalCents(await shop.order(order_id)),
    idempotency_key: ctx.idempotencyKey,
    created_at: new Date().toISOString(),
  };
  // Another call may have opened one since we looked.
  const stored = await shop.insert('returns', wanted.return_id, wanted);
  if (stored !== wanted && !isRepeat(stored)) throw alreadyOpen(stored);
  return answer(stored);
}

function alreadyOpen({ order_id, return_id }: Return): SkillError {
  return new SkillError(
    'RETURN_ALREADY_OPEN',
    `${order_id} already has the open return ${return_id}.`,
    'Give the customer that number. query_return_request shows its progress, and cancel_return_order withdraws it.',
  );
}
