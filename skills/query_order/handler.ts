import { Shop, totalCents } from '../shared/shop';
import type { Context } from '../shared/skill';

export default async function run({ order_id }: { order_id: string }, ctx: Context) {
  const order = await new Shop(ctx.dataDir).order(order_id);
  ctx.log(`Found ${order_id}, which is ${order.status}.`);
  return { ...order, total_cents: totalCents(order), currency: 'USD' };
}
