import {
  type CallToolRequest,
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type Tool,
} from '@modelcontextprotocol/server';
import { refuseDryRun } from '@/lib/api/request';
import { requirePermission } from '@/lib/domain/access/authorize';
import type { Caller } from '@/lib/domain/call/context';
import { type ExecuteRequest, executeRequestSchema } from '@/lib/domain/call/schema';
import { routeRequestSchema } from '@/lib/domain/routing/schema';
import type { Definition } from '@/lib/domain/skill/definition';
import { KINDS } from '@/lib/domain/skill/kinds';
import { mcpToolOf } from '@/lib/domain/skill/mcp-server';
import { versionFor } from '@/lib/domain/skill/resolve';
import { checkInput, resultSchemaFaults, withPatterns } from '@/lib/gateway';
import { route } from '@/lib/gateway/routing';
import { secretMasker } from '@/lib/platform/secrets';
import { combine } from '@/lib/util/collections';
import { RateLimited, Refusal } from '@/lib/util/errors';
import { requireMayActFor } from '../context-headers';
import { parseInput, withIgnoredFields } from '../request';
import { callApprovalTool, isApprovalTool } from './approvals';
import { type McpToolCall, readCall } from './call-context';
import { type McpRequestContext, subjectOfList } from './context';
import { noteLongIntegers } from './long-integers';
import { dataResult, errorResult, overloadedResult, type SkillAnswer, throwServerError, toToolResult } from './results';
import type { ClientLink, McpRequest } from './running-requests';
import { withReadableLinks } from './server-resources';
import { versionToPin } from './shown-version';
import { callSchema, outputOf, searchSchema } from './tool-list';
import { takeUserRequest } from './user-request';

/** It only converts results. An SDK server that has had no handshake speaks the legacy protocol. */
const LEGACY = new Server({ name: '', version: '' });

/** Structured content that is not an object is repeated as text for every client, and wrapped for a legacy client. */
function inClientProtocol(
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
  return inClientProtocol(context, result, output);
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
  return inClientProtocol(context, toToolResult({ ...answer, envelope }, true));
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
