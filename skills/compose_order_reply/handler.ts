import type { Order } from '../shared/shop';
import type { Context } from '../shared/skill';

interface Shipment {
  carrier: string;
  expected_at: string;
}

const day = (timestamp: string) => timestamp.slice(0, 10);

const PHRASES = {
  en: {
    paid: (id: string) => `Your order ${id} is paid and being packed.`,
    shipped: (id: string) => `Your order ${id} is on its way.`,
    delivered: (id: string) => `Your order ${id} has been delivered.`,
    tracking: ({ carrier, expected_at }: Shipment) => ` ${carrier} expects to deliver it on ${day(expected_at)}.`,
  },
  zh: {
    paid: (id: string) => `您的订单 ${id} 已付款，正在打包。`,
    shipped: (id: string) => `您的订单 ${id} 已发货。`,
    delivered: (id: string) => `您的订单 ${id} 已送达。`,
    tracking: ({ carrier, expected_at }: Shipment) => `${carrier} 预计于 ${day(expected_at)} 送达。`,
  },
};

export default async function run({ order_id, language }: { order_id: string; language: 'en' | 'zh' }, ctx: Context) {
  const phrases = PHRASES[language];
  const { status } = await ctx.call<Order>('query_order', { order_id });
  let reply = phrases[status](order_id);
  if (status === 'shipped') {
    try {
      reply += phrases.tracking(await ctx.call<Shipment>('track_shipment', { order_id }));
    } catch (error) {
      ctx.log(`Replying without tracking: ${error}`);
    }
  }
  return { order_id, reply };
}
