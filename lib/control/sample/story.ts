import type { DurationLike } from 'luxon';
import type { Definition } from '@/lib/domain/skill/definition';
import type { JsonObject } from '@/lib/util/json';

/** A bad release at `from`, rolled back at `to`. Both count from the start of the last whole week. */
interface BadRelease {
  skill: string;
  change(definition: Definition): Partial<Definition>;
  from: DurationLike;
  to: DurationLike;
}

export const BAD_RELEASES: BadRelease[] = [
  {
    // A stricter result schema that leaves out parcels in transit.
    skill: 'track_shipment',
    change: () => ({ returns: { type: 'object', properties: { status: { enum: ['picked_up', 'delivered'] } } } }),
    from: { days: 2, hours: 10 },
    to: { days: 5, hours: 15 },
  },
  {
    skill: 'query_order',
    change: ({ triggers }) => ({
      description: 'Use for anything about an order: what is in it, what it cost, a refund, or the status of a return.',
      triggers: [...triggers, 'has my refund been processed', 'status of my return', '退款进度', '退货处理到哪了'],
      non_triggers: [],
    }),
    from: { days: 1, hours: 14 },
    to: { days: 6, hours: 18 },
  },
];

/** Something that customers ask for in words that the router misses. */
export interface Topic {
  /** The skill that they need; null if there is none yet. */
  wanted: string | null;
  /** The share of all conversations. */
  share: number;
  queries: string[];
}

/** The sample fixes this one, in a rollout between `from` and `to` of the last whole week. */
export const FIXED_TOPIC = {
  wanted: 'check_return_policy',
  share: 0.045,
  from: { days: 0, hours: 9 },
  to: { days: 6, hours: 11 },
  queries: [
    'I changed my mind',
    'I have changed my mind about the jacket',
    'what if I change my mind',
    'changed my mind, is that okay',
    'sorry, I changed my mind about these',
    'my wife changed her mind',
  ],
};

export const TOPICS: Topic[] = [
  FIXED_TOPIC,
  // These two are left in the inbox of misses.
  {
    wanted: 'track_shipment',
    share: 0.05,
    queries: [
      'the courier never came',
      'courier never came today',
      'the courier never rang',
      'courier never came to the door',
      'waited all day, the courier never came',
      'courier never knocked',
    ],
  },
  {
    wanted: null,
    share: 0.015,
    queries: ['gift vouchers', 'got any gift vouchers?', 'gift vouchers available?', 'buying gift vouchers'],
  },
];

/** How often customers want each skill. */
export const SKILL_WEIGHTS = {
  track_shipment: 25,
  query_order: 20,
  query_return_request: 20,
  compose_order_reply: 14,
  check_return_policy: 12,
  get_customer_info: 7,
  hand_off_to_human: 2,
};

/** Of the orders that have left the warehouse, the second is still on its way. */
const SHIPPED = [1, 1, 2, 2, 4, 5, 6].map((number) => `ORD20260101000${number}`);
const RETURNED = 'ORD202601010006';
const MISTYPED = 'ORD202601019999';

/** What a customer who wants `wanted` gives for an order. */
export function orderFor(wanted: string | null, random: () => number): JsonObject {
  if (random() < 0.015) return { order_id: MISTYPED };
  return { order_id: wanted === 'query_return_request' ? RETURNED : SHIPPED[Math.floor(random() * SHIPPED.length)] };
}
