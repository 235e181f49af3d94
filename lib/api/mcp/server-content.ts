// The prompts, resources and instructions of MCP servers, as one caller is offered them.

import { ProtocolError, ProtocolErrorCode, type ServerContext } from '@modelcontextprotocol/server';
import { authorize, requirePermission, visibleTo } from '@/lib/domain/access/authorize';
import type { Caller } from '@/lib/domain/call/context';
import type { ForMcpServer } from '@/lib/domain/call/mcp-answer';
import { executeRequestSchema } from '@/lib/domain/call/schema';
import type { Definition } from '@/lib/domain/skill/definition';
import { type ContentInput, type ContentKind, contentKindOf } from '@/lib/domain/skill/mcp-content';
import { mcpToolOf } from '@/lib/domain/skill/mcp-server';
import { versionFor } from '@/lib/domain/skill/resolve';
import type { CatalogueEntry } from '@/lib/gateway';
import { secretMasker } from '@/lib/platform/secrets';
import { combine, getOrCreate } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { requireMayActFor } from '../context-headers';
import { parseInput } from '../request';
import { readCall } from './call-context';
import { type McpRequestContext, subjectOfList } from './context';
import { noteLongIntegers } from './long-integers';
import { describeFailure, ownMetaOf, throwServerError } from './results';

/** One released skill that stands for a prompt, or for a server's resources or instructions. */
export interface ContentSkill {
  server: string;
  definition: Definition;
  /** One that is switched off keeps its names and URIs, so that they do not lead to another server meanwhile. */
  isOn: boolean;
}

/** A request, as its handler gets it. */
export interface ContentRequest extends Pick<Caller, 'signal' | 'client'> {
  _meta?: JsonObject;
}

/**
 * A handler whose work can be cancelled, report progress and ask the client. Even a list needs this, because it may open
 * the session in which the server later asks something.
 */
export const relayed =
  <Incoming extends { method: string; params?: { _meta?: JsonObject } }, Result>(
    context: McpRequestContext,
    work: (params: Incoming['params'], request: ContentRequest) => Promise<Result>,
  ) =>
  (incoming: Incoming, exchange: ServerContext): Promise<Result> => {
    const { method, params } = incoming;
    const serve = (link: ContentRequest) => work(params, { ...link, _meta: params?._meta });
    return context.running.serve(context, { method, params: params ?? {} }, exchange, serve) as Promise<Result>;
  };

/** By the skills that an actor sees. The catalogue makes a new map at every change, so an entry never goes stale. */
const oldestFirst = new WeakMap<ReadonlyMap<string, CatalogueEntry>, CatalogueEntry[]>();

export const contentEntriesOf = (skills: ReadonlyMap<string, CatalogueEntry>): CatalogueEntry[] =>
  getOrCreate(oldestFirst, skills, () =>
    [...skills.values()]
      .filter(({ shown, stage }) => stage !== 'archived' && contentKindOf(shown.definition))
      .sort((a, b) => a.createdAt.getTime() - b.createdAt.getTime()),
  );

/** The oldest comes first, and keeps a name that several have. */
export function contentSkills(context: McpRequestContext, kind: ContentKind, meta?: JsonObject): ContentSkill[] {
  const entries = contentEntriesOf(visibleTo(context.actor, context.services.catalogue.skills));
  const subject = entries.length ? subjectOfList(context, meta) : undefined;
  return entries.flatMap((entry) => {
    const { definition, unreadable } = versionFor(entry, subject) ?? {};
    if (!definition || unreadable || contentKindOf(definition) !== kind) return [];
    return { server: mcpToolOf(definition)?.server ?? '', definition, isOn: entry.enabled && entry.stage === 'live' };
  });
}

/** One server's instructions are given as they are. Those of several each get a heading. */
export function instructionsFor(context: McpRequestContext): string | undefined {
  const skills = contentSkills(context, 'instructions').filter(({ isOn }) => isOn);
  const texts = skills.map(({ server, definition: { instructions } }) =>
    skills.length > 1 ? `# The MCP server ${server}\n\n${instructions}` : instructions,
  );
  return texts.length ? secretMasker().hide(texts.join('\n\n')) : undefined;
}

/** Whether to ask the server for a list or a completion. Those are not worth a person's approval. */
export const mayAskServer = ({ actor, services }: McpRequestContext, { definition }: ContentSkill): boolean =>
  !definition.requires_approval && authorize(actor, 'execute', services.catalogue.skills.get(definition.name) ?? null);

/** Takes the request through the pipeline as a call of that skill. A failure is thrown as a JSON-RPC error. */
export async function callContentSkill<Result>(
  context: McpRequestContext,
  { definition: { name } }: ContentSkill,
  input: ContentInput,
  { _meta, ...link }: ContentRequest,
  { timeout_ms, subscriber }: { timeout_ms?: number } & Pick<ForMcpServer, 'subscriber'> = {},
): Promise<Result> {
  const { actor, services, isLegacy } = context;
  try {
    const { caller, meta, sessionTrace } = readCall(context, { name, _meta }, link);
    requirePermission(actor, 'execute');
    requireMayActFor(actor, meta.user, services.catalogue, name);
    const fields = { trace_id: sessionTrace, timeout_ms, ...meta, idempotency_key: null, skill: name, input };
    const forMcpServer = () => ({ ...caller.forMcpServer?.(), subscriber });
    const request = parseInput(executeRequestSchema, fields);
    const { envelope, mcp } = await services.gateway.executeForMcp(request, combine(caller, { forMcpServer }));
    noteLongIntegers(context.incoming, mcp);
    throwServerError(mcp);
    if (!mcp?.result) {
      const { error, trace_id, approval_id } = envelope;
      const message = error ? describeFailure(error) : `${name} is unavailable.`;
      throw new ProtocolError(ProtocolErrorCode.InternalError, secretMasker().hide(message), { trace_id, approval_id });
    }
    const { ttlMs, cacheScope: _, ...result } = secretMasker().hide(mcp.result);
    // An answer depends on the key, so it is never public.
    return { ...result, _meta: ownMetaOf(result), ttlMs: isLegacy ? undefined : ttlMs } as Result;
  } catch (error) {
    throw error instanceof Refusal ? new ProtocolError(ProtocolErrorCode.InvalidParams, error.message) : error;
  }
}
