import type { Routing } from '@/lib/domain/routing/schema';
import type { Definition } from '@/lib/domain/skill/definition';
import type { AgentStep } from './schema';

/** What the agent's rules may read. All of a conversation's state is in its steps, which the caller keeps. */
export interface AgentView {
  steps: AgentStep[];
  /** Every skill that this conversation may be offered, by name. */
  skills: Map<string, Definition>;
  /** Ranks the skills for a text, and leaves no span. */
  rank(query: string): Promise<{ decision: Routing['decision']; score: number }>;
}

/** The agent cannot go on, and needs a person. */
export const STUCK = Symbol('stuck');
export type AgentMove = AgentStep | typeof STUCK;
