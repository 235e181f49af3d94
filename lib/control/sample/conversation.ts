import { caseFileIn, readCaseFile } from '@/lib/control/evals';
import { SAMPLE } from '@/lib/domain/access/actor';
import type { Caller } from '@/lib/domain/call/context';
import type { Definition } from '@/lib/domain/skill/definition';
import { propertiesOf } from '@/lib/domain/skill/parameters';
import type { Feedback } from '@/lib/domain/traces/schema';
import type { Gateway } from '@/lib/gateway';
import { type RouteParts, route } from '@/lib/gateway/routing';
import { packagePath } from '@/lib/platform/paths';
import { groupBy } from '@/lib/util/collections';
import { orderFor, SKILL_WEIGHTS, TOPICS } from './story';

export const CALLER: Caller = { actor: SAMPLE, source: 'sample' };
const MISSING_INPUT_RATE = 0.04;
/** Apart from the topics, most queries route correctly, so that a regression stands out as it would in a tuned catalogue. */
const ANY_QUERY_RATE = 0.01;
/** A query counts as routed correctly only with this lead, since any edit can tip a near tie. */
const MIN_LEAD = 1.4;

/** Where sample conversations take place. */
export interface Shop {
  routing: RouteParts;
  gateway: Pick<Gateway, 'execute'>;
  random(): number;
  /** The skill's definition, if the sample may call it. */
  callable(name: string): Definition | undefined;
}

export interface Wish {
  wanted: string | null;
  query: string;
}

/** What the agent called, and what it reports afterwards. */
export interface Conversation {
  called: string | null;
  report: { outcome: Feedback['outcome']; expectSkill?: string } | null;
}

/** Gives the next customer's wish. With `focus`, the customer wants that skill. */
export async function customersOf({ routing: { router, catalogue }, random }: Shop): Promise<(focus?: string) => Wish> {
  const pick = <Item>(items: Item[]): Item => items[Math.floor(random() * items.length)] as Item;
  const { cases } = readCaseFile(caseFileIn(packagePath('skills')));
  const [rankings = []] = (
    await router.rankAll(
      [catalogue.skills],
      cases.map(({ query }) => ({ query, top_k: 2 })),
    )
  ).rankings;
  const isRouted = cases.map(({ expect_skill }, index) => {
    const { decision, candidates: [first, second] = [] } = rankings[index] ?? {};
    return decision === expect_skill && (first?.score ?? 0) > MIN_LEAD * (second?.score ?? 0);
  });
  const [all, routed] = [cases, cases.filter((_, index) => isRouted[index])].map((some) =>
    groupBy(some, ({ expect_skill }) => expect_skill),
  );
  const weighted = Object.entries(SKILL_WEIGHTS).flatMap(([name, weight]) => Array<string>(weight).fill(name));
  function next(): Wish {
    const topic = TOPICS.find(({ share }) => random() < share);
    if (topic) return { wanted: topic.wanted, query: pick(topic.queries) };
    const wanted = pick(weighted);
    const own = (random() >= ANY_QUERY_RATE && routed?.get(wanted)) || all?.get(wanted);
    return { wanted, query: pick(own ?? cases).query };
  }
  return function wish(focus): Wish {
    const one = next();
    return !focus || one.wanted === focus ? one : wish(focus);
  };
}

/** An agent that trusts the router, sometimes forgets the order number, and usually takes the hint. */
export async function converse(shop: Shop, { wanted, query }: Wish, trace_id: string): Promise<Conversation> {
  const { routing, gateway, random, callable } = shop;
  const call = (skill: string, input: unknown) => gateway.execute({ skill, input, trace_id }, CALLER);
  const { decision: skill } = await route(routing, { query, trace_id, top_k: 3 }, CALLER);
  const wrong = skill === wanted ? null : ({ outcome: 'wrong_skill', expectSkill: wanted ?? '' } as const);
  const definition = callable(skill ?? '');
  if (!skill || !definition) return { called: null, report: wrong };

  const input = 'order_id' in propertiesOf(definition.parameters) ? orderFor(wanted, random) : definition.example;
  let answer = await call(skill, random() < MISSING_INPUT_RATE ? {} : input);
  if (answer.error?.code === 'INVALID_PARAMS' && random() < 0.85) answer = await call(skill, input);
  return { called: skill, report: wrong ?? { outcome: answer.ok ? 'completed' : 'failed' } };
}
