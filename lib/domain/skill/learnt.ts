import type { Definition } from './definition';

/** The fields that belong to the install and not to a skill's author. No folder or export holds them. */
export const LEARNT_FIELDS = ['routing_examples', 'routing_counterexamples'] as const;
export type LearntField = (typeof LEARNT_FIELDS)[number];
export type Learnt = Pick<Definition, LearntField>;

/** The most that one skill keeps. This bounds a version's size and a query's time. */
export const MAX_LEARNT: Record<LearntField, number> = { routing_examples: 100, routing_counterexamples: 20 };

export const learntQueries = (learnt: Learnt): string[] => LEARNT_FIELDS.flatMap((field) => learnt[field] ?? []);

/** The definition with `learnt` in place of what it had learnt before. */
export function withLearnt(definition: Definition, learnt: Learnt): Definition {
  const result = { ...definition };
  for (const field of LEARNT_FIELDS) {
    delete result[field];
    if (learnt[field]?.length) result[field] = learnt[field];
  }
  return result;
}

export const withoutLearnt = (definition: Definition): Definition =>
  learntQueries(definition).length ? withLearnt(definition, {}) : definition;
