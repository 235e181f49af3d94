import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { type Actor, originalIdOf } from '@/lib/domain/access/actor';
import { isSessionId, sessionIdOf } from '@/lib/domain/call/session-id';
import type { McpAccess } from '@/lib/domain/traces/schema';
import { text } from '@/lib/util/zod-fields';
import type { ContextNames } from '../context-headers';
import type { Services } from '../services';

export type McpServices = Pick<
  Services,
  | 'db'
  | 'revisions'
  | 'encryption'
  | 'now'
  | 'settings'
  | 'catalogue'
  | 'gateway'
  | 'router'
  | 'callLog'
  | 'keyring'
  | 'sessions'
>;

/** Nothing is stored for a session. All of this follows from its `Mcp-Session-Id`, so any replica can serve it. */
export interface McpSession {
  subject: string;
  /** A rollout has started, moved or ended since the session began, so its client may hold an old list. */
  mayBeStale: boolean;
}

/** One request to `/mcp`. */
export interface McpRequestContext {
  services: McpServices;
  actor: Actor;
  mode: 'all' | 'search';
  /** `?ask=query` */
  asksForQuery: boolean;
  /** Its revision is 2025-11-25 or earlier. Only those have sessions, and lists that may vary by subject. */
  isLegacy: boolean;
  session: McpSession | null;
  headers: ContextNames;
  traceparent: unknown;
  incoming: IncomingMessage;
}

/** `rollouts` is a short hash of the running rollouts and their percentages. */
export const newSessionHeader = (rollouts: string): string => `${rollouts}.${randomUUID()}`;

/** The header is hashed with its key, so that only that key and its replacements can join the session's trace. */
export const sessionOf = (header: string, actor: Actor, rollouts: string): McpSession => ({
  subject: sessionIdOf(originalIdOf(actor), header),
  mayBeStale: !header.startsWith(`${rollouts}.`),
});

const subjectSchema = text(256).optional().catch(undefined);

/** The subject whose arms a list shows, given the list's `_meta`. Without one, it shows the stable versions. */
export function subjectOfList(
  { isLegacy, headers, session }: McpRequestContext,
  meta?: Record<string, unknown>,
): string | undefined {
  return isLegacy ? (subjectSchema.parse(meta?.subject) ?? headers.subject ?? session?.subject) : undefined;
}

export function accessOf({ mode, isLegacy, session }: McpRequestContext, subject: ContextNames['subject']): McpAccess {
  if (mode === 'search') return 'search';
  if (!isLegacy) return 'fixed_list';
  if (subject) return 'list';
  return session ? 'unmatched_list' : 'anonymous_list';
}

/** A call's subject, unless the call names a conversation of its own. Sending the session's trace id back names none. */
export function subjectOfCall(
  { session }: McpRequestContext,
  { subject, trace_id }: ContextNames & { trace_id?: string | null },
): string | undefined {
  return subject ?? (trace_id && !isSessionId(trace_id) ? undefined : session?.subject);
}

/** A server that shares one session among its customers gets a trace for each subject and end user that it names. */
export function traceOfSession(session: McpSession, { subject, user }: ContextNames): string {
  return subject || user ? sessionIdOf(session.subject, subject ?? '', user ?? '') : session.subject;
}
