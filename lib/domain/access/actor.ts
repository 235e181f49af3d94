import type { Role } from './roles';
import type { Membership } from './team';

/** Who is acting. */
export interface Actor {
  type: 'person' | 'key' | 'token' | 'system';
  id: string;
  name: string;
  /** Its role across the install. */
  role: Role;
  /** Its roles in teams, which add to `role`. */
  teams?: Membership[];
  /** The person behind it: themselves, a key's maker, or the first admin for the admin token. */
  personId: string | null;
  /** Only a signed-in person has one. */
  email?: string;
  /** Set when an MCP client acts for the person. `client` is the name that it gave itself. */
  grant?: { id: string; client: string };
  /** An agent's key may be limited to some tags, groups and skills, which add up. `team` narrows it to what that team may call. */
  scope?: { tags: string[]; groups: string[]; skills?: string[]; team?: string };
  /** The ids of the keys that this key took over, oldest first. What they own is also its own. */
  replaces?: string[];
}

/** Whether the actor has this id, or took over the key that had it. */
export const isOrReplaces = (actor: Actor, id: string | null): boolean =>
  id === actor.id || (id !== null && Boolean(actor.replaces?.includes(id)));

/** An id that stays the same when a key is replaced. */
export const originalIdOf = ({ id, replaces }: Actor): string => replaces?.[0] ?? id;

/** The actor of every call and change that the sample traffic makes. */
export const SAMPLE: Actor = { type: 'system', id: 'sample', name: 'Sample traffic', role: 'admin', personId: null };
export const SYSTEM: Actor = { type: 'system', id: 'system', name: 'SkillOps', role: 'admin', personId: null };

/** The trace ids of sample traffic begin with this. */
export const SAMPLE_TRACE_PREFIX = 'sample:';
