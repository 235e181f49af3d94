import { orderIdOf, Shop } from '../shared/shop';
import { type Context, SkillError } from '../shared/skill';

export default async function run({ return_id }: { return_id: string }, ctx: Context) {
  const shop = new Shop(ctx.dataDir);
  const returns = await shop.returnsOf(orderIdOf(return_id));
  if (!returns.some((each) => each.return_id === return_id)) {
    const hint = 'Find the number with query_return_request and the order number.';
    throw new SkillError('RETURN_NOT_FOUND', `There is no return ${return_id}.`, hint);
  }
  // The first cancellation stands, so a repeat changes nothing, with or without an idempotency key.
  const { cancelled_at } = await shop.insert('cancellations', return_id, { cancelled_at: new Date().toISOString() });
  return { return_id, status: 'cancelled', cancelled_at };
}
