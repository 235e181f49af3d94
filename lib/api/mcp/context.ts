import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { CallToolResult, InputRequiredResult } from '@modelcontextprotocol/server';
import { type Actor, originalIdOf } from '@/lib/domain/access/actor';
import { CAPABILITIES, readCapabilities } from '@/lib/domain/call/mcp-client';
import { isSessionId, sessionIdOf } from '@/lib/domain/call/session-id';
import type { McpAccess } from '@/lib/domain/traces/schema';
import { text } from '@/lib/util/zod-fields';
import type { ContextNames } from '../context-headers';
import type { Services } from '../services';
import type { ExchangeContext, McpSession } from './exchange-context';
import type { RunningRequests } from './running-requests';

export type McpServices = Pick<
  Services,
  | 'db'
  | 'revisions'
  | 'encryption'
  | 'now'
  | 'settings'
  | 'catalogue'
  | 'gateway'
  | 'mcpServers'
  | 'router'
  | 'callLog'
  | 'keyring'
  | 'sessions'
>;

/** One request to `/mcp`. */
export interface McpRequestContext extends ExchangeContext {
  services: McpServices;
  running: RunningRequests;
  mode: 'all' | 'search';
  /** `?ask=query` */
  asksForQuery: boolean;
  /** `?errors=server`: a tool's JSON-RPC error comes as one, and not as a result with `isError`. */
  passesErrors: boolean;
  traceparent: unknown;
  incoming: IncomingMessage;
  /** The JSON-RPC method. A batch has none. */
  method?: unknown;
  /** Set if the request is a plain call that has run already, so that the SDK is only to write its answer. */
  outcome?: Promise<CallToolResult | InputRequiredResult>;
}

/** `rollouts` is a short hash of the running rollouts and their percentages. The last part has a bit for each capability. */
export function newSessionHeader(rollouts: string, declared: unknown): string {
  const bits = readCapabilities(declared).reduce((sum, one) => sum + 2 ** CAPABILITIES.indexOf(one), 0);
  return `${rollouts}.${randomUUID()}.${bits}`;
}

/** The header is hashed with its key, so that only that key and its replacements can join the session's trace. */
export function sessionOf(header: string, actor: Actor, rollouts: string): McpSession {
  const bits = Number(header.split('.')[2]);
  return {
    subject: sessionIdOf(originalIdOf(actor), header),
    mayBeStale: !header.startsWith(`${rollouts}.`),
    capabilities: CAPABILITIES.filter((_, index) => bits & (1 << index)),
  };
}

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

/** The subject that a call names, or else its session's. A call with a trace id of its own does not get the session's. */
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
