import { originalIdOf } from '@/lib/domain/access/actor';
import type { RequestContext } from './context';
import type { Capability } from './mcp-client';

/** Whose state a session with an MCP server holds. Requests share a session only if caller, subject and user are equal. */
export interface SessionOwner {
  /** The key or person. */
  callerId: string;
  subject: string | null;
  user: string | null;
  /** A trial or a scenario only pretends to be this user, so it may not use their account. */
  isPretended?: boolean;
  /** What its client can answer. A session keeps those of the request that opened it. */
  capabilities?: readonly Capability[];
}

export const sessionOwnerOf = ({
  caller,
  subject,
  user,
}: Pick<RequestContext, 'caller' | 'subject' | 'user'>): SessionOwner => ({
  callerId: originalIdOf(caller.actor),
  subject,
  user,
  isPretended: caller.source === 'playground' && user !== caller.actor.email,
  capabilities: caller.client?.().capabilities,
});
