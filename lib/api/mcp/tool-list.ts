import type { ListToolsRequest, ListToolsResult, Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { offeredVersions } from '@/lib/control/registry';
import { type Definition, isRepeatable } from '@/lib/domain/skill/definition';
import { KINDS } from '@/lib/domain/skill/kinds';
import { outputSchemaOf } from '@/lib/domain/skill/provider-schema';
import { providerTool } from '@/lib/domain/skill/provider-tools';
import { secretMasker } from '@/lib/platform/secrets';
import { approvalTools } from './approvals';
import { type McpRequestContext, subjectOfList } from './context';
import { pageAfter } from './pages';
import { withUserRequest } from './user-request';

const traceId = z
  .string()
  .max(128)
  .optional()
  .describe('The trace_id that search_skills gave earlier in this conversation.');
export const searchSchema = z.object({
  query: z.string().describe('What the user wants, in their own words.'),
  trace_id: traceId,
});
export const callSchema = z.object({
  name: z.string().describe('A name that search_skills gave.'),
  input: z.unknown().optional().meta({ type: 'object', description: "Arguments that fit the skill's parameters." }),
  trace_id: traceId,
});
const inputSchemaOf = (schema: z.ZodType) => z.toJSONSchema(schema, { io: 'input' }) as Tool['inputSchema'];
const SEARCH_SKILLS: Tool = {
  name: 'search_skills',
  description:
    'Find the skills that fit a request, with their parameters. Use it before call_skill. If `fits` is false, probably none does.',
  inputSchema: inputSchemaOf(searchSchema),
  annotations: { readOnlyHint: true },
};
const CALL_SKILL: Tool = {
  name: 'call_skill',
  description: 'Run a skill that search_skills found.',
  inputSchema: inputSchemaOf(callSchema),
};

/** An MCP server's tool may describe any JSON value. For a legacy client, the SDK wraps that in an object. */
export const outputOf = ({ kind, returns }: Definition) =>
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

export function listTools(context: McpRequestContext, params: ListToolsRequest['params']): ListToolsResult {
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
