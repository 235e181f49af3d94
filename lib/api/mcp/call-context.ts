import type { CallToolRequest } from '@modelcontextprotocol/server';
import type { z } from 'zod';
import { callerOf } from '@/lib/api/credentials';
import type { Caller } from '@/lib/domain/call/context';
import { executeRequestSchema } from '@/lib/domain/call/schema';
import { holdsOurCredential } from '@/lib/gateway';
import { combine } from '@/lib/util/collections';
import { bigintReplacer, type JsonObject } from '@/lib/util/json';
import { parseTraceparent } from '@/lib/util/traceparent';
import { requireOwnUser, withContextHeaders } from '../context-headers';
import { parseInput } from '../request';
import { accessOf, type McpRequestContext, subjectOfCall, traceOfSession } from './context';
import { isReservedMeta } from './results';

const metaSchema = executeRequestSchema.pick({
  trace_id: true,
  subject: true,
  user: true,
  query: true,
  idempotency_key: true,
  timeout_ms: true,
});
const FOR_SKILLOPS = [...metaSchema.keyof().options, 'traceparent', 'dry_run', 'progressToken'];

export interface McpToolCall {
  caller: Caller;
  meta: z.infer<typeof metaSchema>;
  /** The trace that the call joins if it names none. */
  sessionTrace: string | undefined;
  name: string;
  input: JsonObject;
}

function metaForServer(meta: JsonObject, caller: Caller): JsonObject {
  const isPassed = ([key, value]: [string, unknown]): boolean =>
    !FOR_SKILLOPS.includes(key) &&
    !isReservedMeta(key) &&
    !holdsOurCredential(typeof value === 'string' ? value : JSON.stringify(value, bigintReplacer), caller);
  return Object.fromEntries(Object.entries(meta).filter(isPassed));
}

/** The context of a call: from its `_meta`, or else from the headers, or else from the session. */
export function readCall(
  context: McpRequestContext,
  { name, arguments: input = {}, _meta = {} }: CallToolRequest['params'],
  { signal, client }: Pick<Caller, 'signal' | 'client'>,
): McpToolCall {
  const { actor, headers, session } = context;
  const named = withContextHeaders(parseInput(metaSchema, _meta), headers);
  requireOwnUser(actor, named.user);
  const subject = subjectOfCall(context, named);
  const traceparent = parseTraceparent(_meta.traceparent) ? _meta.traceparent : context.traceparent;
  const mcpAccess = accessOf(context, subject);
  const forMcpServer = () => ({ meta: metaForServer(_meta, caller) });
  const caller: Caller = Object.assign(callerOf(actor, traceparent, signal, context.incoming), {
    mcpAccess,
    client,
    forMcpServer,
  });
  const sessionTrace = session && !caller.parent ? traceOfSession(session, named) : undefined;
  // Empty fields are dropped, so that `{ trace_id: sessionTrace, ...meta }` keeps its default.
  const meta = Object.fromEntries(Object.entries(combine(named, { subject })).filter(([, value]) => value));
  return { caller, meta, sessionTrace, name, input };
}
