import type { Routing } from '@/lib/domain/routing/schema';
import { requiredOf } from '@/lib/domain/skill/parameters';
import { suppliersOf } from '@/lib/domain/skill/suppliers';
import { planOf } from './plan';
import { lastMessageIn, lastOf } from './schema';
import type { AgentView } from './view';

/** With this many skills or more, a model chooses better from the router's candidates than from all skills. */
const ROUTING_THRESHOLD = 15;
export const OFFERED = { least: 5, most: 8 };

/** The skills on offer for the customer's last message. */
export async function offerFor(view: AgentView, routing: Routing, hasModel: boolean): Promise<string[]> {
  const { steps, skills } = view;
  const all = [...skills.keys()];
  if (hasModel && all.length < ROUTING_THRESHOLD) return all;
  const plan = await planOf(view, lastMessageIn(steps));
  const { pending } = lastOf(steps, 'reply') ?? {};
  const needed = [
    ...(plan?.steps ?? []).map(({ skill }) => skill),
    routing.decision ?? [],
    pending?.skill ?? [],
  ].flat();
  const lookups = needed
    .flatMap((name) => requiredOf(skills.get(name)?.parameters))
    .flatMap((field) => suppliersOf(String(field), [...skills.values()]).map(({ name }) => name));
  // An answer such as "ORD123" matches no skill by itself, so the best skills of the last offer are kept.
  const earlier = lastOf(steps, 'route')?.offered.slice(0, OFFERED.most - OFFERED.least) ?? [];
  const found = routing.candidates.map(({ name }) => name);
  const ranked = [
    ...needed,
    ...lookups,
    ...(routing.decision ? found.slice(0, OFFERED.least) : []),
    ...earlier,
    ...found,
  ];
  const best = [...new Set(ranked)].filter((name) => skills.has(name)).slice(0, OFFERED.most);
  return [...new Set([...best, ...all])].slice(0, Math.max(best.length, OFFERED.least));
}
