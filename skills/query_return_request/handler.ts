import { Shop } from '../shared/shop';
import { type Context, SkillError } from '../shared/skill';

export default async function run({ order_id }: { order_id: string }, ctx: Context) {
  const shop = new Shop(ctx.dataDir);
  const order = await shop.order(order_id);
  const latest = (await shop.returnsOf(order.order_id)).at(-1);
  if (!latest) {
    const hint = '告诉客户还没有退货申请；如果客户想退货，请用 create_return_order。';
    throw new SkillError('NO_RETURN', `订单 ${order_id} 没有退货记录。`, hint);
  }
  const { return_id, reason, refund_cents, created_at } = latest;
  return { return_id, order_id, status: await shop.returnStatus(return_id), reason, refund_cents, created_at };
}
