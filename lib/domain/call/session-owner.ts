import { originalIdOf } from '@/lib/domain/access/actor';
import type { RequestContext } from './context';

/** Whose state a session with an MCP server holds. Requests share a session only if all three are equal. */
export interface SessionOwner {
  /** The key or person. */
  callerId: string;
  subject: string | null;
  user: string | null;
}

export const sessionOwnerOf = ({
  caller,
  subject,
  user,
}: Pick<RequestContext, 'caller' | 'subject' | 'user'>): SessionOwner => ({
  callerId: originalIdOf(caller.actor),
  subject,
  user,
});
