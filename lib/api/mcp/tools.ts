import {
  type CallToolRequest,
  type CallToolResult,
  type ListToolsRequest,
  type ListToolsResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type Tool,
} from '@modelcontextprotocol/server';
import { z } from 'zod';
import { refuseDryRun } from '@/lib/api/request';
import { offeredVersions } from '@/lib/control/registry';
import { requirePermission } from '@/lib/domain/access/authorize';
import type { Caller } from '@/lib/domain/call/context';
import { type ExecuteRequest, executeRequestSchema } from '@/lib/domain/call/schema';
import { routeRequestSchema } from '@/lib/domain/routing/schema';
import { type Definition, isRepeatable } from '@/lib/domain/skill/definition';
import { KINDS } from '@/lib/domain/skill/kinds';
import { mcpToolOf } from '@/lib/domain/skill/mcp-server';
import { outputSchemaOf } from '@/lib/domain/skill/provider-schema';
import { providerTool } from '@/lib/domain/skill/provider-tools';
import { versionFor } from '@/lib/domain/skill/resolve';
import { checkInput, resultSchemaFaults, withPatterns } from '@/lib/gateway';
import { route } from '@/lib/gateway/routing';
import { secretMasker } from '@/lib/platform/secrets';
import { combine } from '@/lib/util/collections';
import { RateLimited, Refusal } from '@/lib/util/errors';
import { requireMayActFor } from '../context-headers';
import { parseInput, withIgnoredFields } from '../request';
import { approvalTools, callApprovalTool, isApprovalTool } from './approvals';
import { type McpToolCall, readCall } from './call-context';
import { type McpRequestContext, subjectOfList } from './context';
import { noteLongIntegers } from './long-integers';
import { pageAfter } from './pages';
import { dataResult, errorResult, overloadedResult, type SkillAnswer, throwServerError, toToolResult } from './results';
import type { ClientLink, McpRequest } from './running-requests';
import { withReadableLinks } from './server-resources';
import { versionToPin } from './shown-version';
import { takeUserRequest, withUserRequest } from './user-request';

const traceId = z
  .string()
  .max(128)
  .optional()
  .describe('The trace_id that search_skills gave earlier in this conversation.');
const searchSchema = z.object({
  query: z.string().describe('What the user wants, in their own words.'),
  trace_id: traceId,
});
const callSchema = z.object({
  name: z.string().describe('A name that search_skills gave.'),
  input: z.unknown().optional().meta({ type: 'object', description: "Arguments that fit the skill's parameters." }),
  trace_id: traceId,
});
const inputOf = (schema: z.ZodType) => z.toJSONSchema(schema, { io: 'input' }) as Tool['inputSchema'];
const SEARCH_SKILLS: Tool = {
  name: 'search_skills',
  description:
    'Find the skills that fit a request, with their parameters. Use it before call_skill. If `fits` is false, probably none does.',
  inputSchema: inputOf(searchSchema),
  annotations: { readOnlyHint: true },
};
const CALL_SKILL: Tool = {
  name: 'call_skill',
  description: 'Run a skill that search_skills found.',
  inputSchema: inputOf(callSchema),
};

/** An MCP server's tool may describe any JSON value. For a legacy client, the SDK wraps that in an object. */
const outputOf = ({ kind, returns }: Definition) =>
  returns && (returns.type === 'object' || kind === 'mcp') ? outputSchemaOf(returns) : undefined;

function toMcpTool({ catalogue, settings }: McpRequestContext['services'], definition: Definition): Tool {
  const { description, parameters } = providerTool(definition, 'mcp', settings.toolExamples).tool;
  const { annotations, icons, _meta } = definition.mcp ?? {};
  return {
    name: catalogue.toolNameOf(definition.name),
    title: definition.summary ?? undefined,
    description,
    inputSchema: { ...parameters, type: 'object' },
    outputSchema: outputOf(definition),
    annotations: {
      destructiveHint: !definition.read_only,
      ...annotations,
      readOnlyHint: definition.read_only,
      idempotentHint: isRepeatable(definition),
    },
    icons,
    _meta,
  };
}

/** A server that has had no handshake speaks the legacy protocol. */
const LEGACY = new Server({ name: '', version: '' });

/** Both eras get a text for structured content that is no object. Only the legacy one needs that content wrapped. */
function inOwnEra(
  { isLegacy }: McpRequestContext,
  result: CallToolResult,
  output?: Tool['outputSchema'],
): CallToolResult {
  const legacy = LEGACY.projectCallToolResult(result, output);
  return isLegacy || legacy === result ? legacy : { ...legacy, structuredContent: result.structuredContent };
}

/** Runs a skill in the version that the client was shown. It also gives that version's definition. */
async function callSkill(context: McpRequestContext, caller: Caller, request: ExecuteRequest): Promise<SkillAnswer> {
  const { services, mode, asksForQuery, session } = context;
  const skill = services.catalogue.resolveAlias(request.skill);
  const state = services.catalogue.skills.get(skill);
  const split = (definition?: Definition): { input: unknown; query?: string } =>
    asksForQuery ? takeUserRequest(request.input, definition?.parameters) : { input: request.input };

  const subject = request.subject ?? request.trace_id ?? caller.parent?.traceId;
  const listedFor = mode === 'search' ? subject : subjectOfList(context);
  // Without a subject or a trace, a search may have shown either arm.
  const isBlind = mode === 'search' ? !subject : caller.mcpAccess !== 'list' && !listedFor;
  const listing = { subject, listedFor, isBlind, mayBeStale: mode === 'all' && Boolean(session?.mayBeStale) };
  const fits = (one: Definition): boolean => checkInput(one, split(one).input).valid;
  const pinned = state?.rollout ? await withPatterns(caller, () => versionToPin(state, listing, fits)) : null;
  const served = state && (pinned ?? versionFor(state, subject) ?? state.shown);
  const { input, query } = split(served?.definition);
  const fields = { skill, input, query: request.query ?? query, version: pinned?.version };
  const { envelope, mcp } = await services.gateway.executeForMcp(combine(request, fields), caller);
  const shown = (isBlind ? state?.stable : served)?.definition;
  if (!mcp) return { envelope, shown };
  noteLongIntegers(context.incoming, mcp);
  if (context.passesErrors) throwServerError(mcp);
  const { content } = (mcp.result ?? {}) as Partial<CallToolResult>;
  if (!content) return { envelope, shown, mcp };
  const blocks = withReadableLinks(context, mcpToolOf(served?.definition)?.server ?? '', content);
  return { envelope, shown, mcp: { result: combine(mcp.result ?? {}, { content: blocks }) } };
}

async function callListedTool(
  context: McpRequestContext,
  { caller, meta, sessionTrace, name, input }: McpToolCall,
): Promise<CallToolResult> {
  const request = parseInput(executeRequestSchema, { trace_id: sessionTrace, ...meta, skill: name, input });
  const answer = await callSkill(context, caller, request);
  const { envelope, shown } = answer;
  const { error, fallback, data } = envelope;
  if (error?.code === 'SKILL_NOT_FOUND' && !envelope.version)
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, `${error.message} ${error.hint}`);
  const output = shown && outputOf(shown);
  const faults = fallback && shown && output ? await withPatterns(caller, () => resultSchemaFaults(shown, data)) : [];
  const result = toToolResult(answer, !faults.length);
  if (output && !result.isError && result.structuredContent === undefined)
    result.structuredContent = secretMasker().hide(data);
  return inOwnEra(context, result, output);
}

async function searchSkills(
  { services }: McpRequestContext,
  { caller, meta, sessionTrace, input }: McpToolCall,
): Promise<CallToolResult> {
  const { query, trace_id: asked = sessionTrace } = parseInput(searchSchema, input);
  const request = parseInput(routeRequestSchema, { trace_id: asked, ...meta, query, format: 'mcp', top_k: 10 });
  const { trace_id, decision, candidates, tools = [] } = await route(services, request, caller);
  const isCallable = (index: number): boolean =>
    KINDS[services.catalogue.skills.get(candidates[index]?.name ?? '')?.shown.definition.kind ?? 'external'].isServed;
  const skills = tools.filter((_, index) => isCallable(index)).slice(0, 5);
  return dataResult({ trace_id, fits: decision !== null, skills });
}

async function callSearchedSkill(
  context: McpRequestContext,
  { caller, meta, sessionTrace, input: given }: McpToolCall,
): Promise<CallToolResult> {
  const { input, query } = context.asksForQuery ? takeUserRequest(given) : { input: given, query: undefined };
  const parsed = parseInput(callSchema, input);
  const { name, trace_id = sessionTrace } = parsed;
  const request = parseInput(executeRequestSchema, { trace_id, query, ...meta, skill: name, input: parsed.input });
  const answer = await callSkill(context, caller, request);
  const envelope = withIgnoredFields(answer.envelope, input, parsed);
  return inOwnEra(context, toToolResult({ ...answer, envelope }, true));
}

function listTools(context: McpRequestContext, params: ListToolsRequest['params']): ListToolsResult {
  const { services, actor, mode, asksForQuery } = context;
  // `search_skills` asks for the user's words already, as its `query`.
  if (mode === 'search')
    return {
      tools: [SEARCH_SKILLS, asksForQuery ? withUserRequest(CALL_SKILL) : CALL_SKILL, ...approvalTools(context)],
    };
  const callable = offeredVersions(services.catalogue, actor, subjectOfList(context, params?._meta)).filter(
    ({ definition }) => KINDS[definition.kind].isServed,
  );
  const { page, nextCursor } = pageAfter(callable, params?.cursor);
  const tools = page.map(({ definition }) => {
    const tool = toMcpTool(services, definition);
    return asksForQuery ? withUserRequest(tool, definition.parameters) : tool;
  });
  return { tools: [...secretMasker().hide(tools), ...(nextCursor ? [] : approvalTools(context))], nextCursor };
}

async function callTool(
  context: McpRequestContext,
  { params }: CallToolRequest,
  link: ClientLink,
): Promise<CallToolResult> {
  const { actor, mode } = context;
  try {
    const call = readCall(context, params, link);
    if (mode === 'search' && call.name === 'search_skills') return await searchSkills(context, call);
    if (isApprovalTool(context, call.name)) return await callApprovalTool(context, call.input);
    const isSearched = mode === 'search' && call.name === 'call_skill';
    requirePermission(actor, 'execute');
    requireMayActFor(actor, call.meta.user, context.services.catalogue, isSearched ? call.input.name : call.name);
    refuseDryRun(params._meta?.dry_run || (isSearched && call.input.dry_run));
    return await (isSearched ? callSearchedSkill : callListedTool)(context, call);
  } catch (error) {
    if (error instanceof RateLimited) return overloadedResult(error);
    if (error instanceof Refusal) return errorResult(error.message);
    throw error;
  }
}

export const serveToolCall = (context: McpRequestContext, request: CallToolRequest, exchange: { mcpReq: McpRequest }) =>
  context.running.serve(context, request, exchange, (link) => callTool(context, request, link));

export function serveTools(server: Server, context: McpRequestContext): void {
  server.setRequestHandler('tools/list', ({ params }) => listTools(context, params));
  server.setRequestHandler(
    'tools/call',
    (request, exchange) => context.outcome ?? serveToolCall(context, request, exchange),
  );
}
