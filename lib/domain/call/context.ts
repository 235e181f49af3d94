import type { Actor } from '@/lib/domain/access/actor';
import type { CallSource, McpAccess } from '@/lib/domain/traces/schema';
import { newId } from '@/lib/util/ids';
import type { ForMcpServer } from './mcp-answer';
import type { McpClient } from './mcp-client';
import type { ExecuteRequest } from './schema';

/** Who sent a request, and through which door. A flow stores this, so a new field must be optional. */
export interface Caller {
  source: CallSource;
  actor: Actor;
  /** The caller's own span, from its `traceparent`. */
  parent?: { traceId: string; spanId: string; traceFlags: number } | null;
  /** Set for a call over MCP. */
  mcpAccess?: McpAccess;
  /** As a function, it is never stored or logged. Only the call from outside gets it. */
  forMcpServer?(): ForMcpServer;
  /** Set when a person has approved the call. It may then also call the skills in `covers`, which require approval. */
  approval?: { covers: string[] };
  /** A header of the request, by its name in lower case, for `forward_headers`. As a function, it is never stored or logged. */
  header?(name: string): string | undefined;
  /** Aborts when the caller disconnects or cancels. It is a function because a signal is costly to make, and few calls need one. */
  signal?(): AbortSignal;
  /** The MCP client that waits for the answer. As a function, it is never stored. */
  client?(): McpClient;
}

/** What is true of a whole request: of its routing, its call, and every call that this call leads to. */
export interface RequestContext {
  caller: Caller;
  traceId: string;
  /** The conversation. It decides the arm of a rollout. */
  subject: string | null;
  /** The end user for whom the agent acts. */
  user: string | null;
  /** What the end user said. */
  query: string | null;
  dryRun: boolean;
}

type ContextFields = Pick<ExecuteRequest, 'trace_id' | 'subject' | 'user' | 'query' | 'dry_run'>;

/** Every door builds its context here, from the fields of its request. */
export function requestContext(caller: Caller, fields: ContextFields): RequestContext {
  return {
    caller,
    traceId: fields.trace_id ?? caller.parent?.traceId ?? newId('trc'),
    subject: fields.subject ?? null,
    // A person who tries a skill is their own end user, and so is one whose MCP client calls it.
    user: caller.actor.grant
      ? (caller.actor.email ?? null)
      : (fields.user ?? ((caller.source === 'playground' && caller.actor.email) || null)),
    query: fields.query ?? null,
    dryRun: Boolean(fields.dry_run),
  };
}
