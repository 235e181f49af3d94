import {
  type CompleteResult,
  type GetPromptResult,
  type Prompt,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
} from '@modelcontextprotocol/server';
import { PROMPT_TOOL_PREFIX } from '@/lib/domain/skill/mcp-content';
import { mcpToolOf } from '@/lib/domain/skill/mcp-server';
import { secretMasker } from '@/lib/platform/secrets';
import type { JsonObject } from '@/lib/util/json';
import type { McpRequestContext } from './context';
import { pageAfter } from './pages';
import { SKILL_FILE } from './resources';
import { type ContentSkill, callContentSkill, contentSkills, mayAskServer, relayed } from './server-content';
import { findResource, resourceUris, withReadableLinks } from './server-resources';

type NamedPrompt = ContentSkill & { name: string };

/** The oldest prompt keeps its own name. A later one of that name is offered under its skill's name. */
function offeredPrompts(context: McpRequestContext, meta?: JsonObject): NamedPrompt[] {
  const skills = contentSkills(context, 'prompt', meta);
  const taken = new Set(skills.map(({ definition }) => definition.name));
  const named = skills.map((skill) => {
    const own = mcpToolOf(skill.definition)?.tool.slice(PROMPT_TOOL_PREFIX.length) ?? '';
    const name = taken.has(own) ? skill.definition.name : own;
    taken.add(name);
    return { ...skill, name };
  });
  return named.filter(({ isOn }) => isOn);
}

function findPrompt(context: McpRequestContext, name: string, meta?: JsonObject): NamedPrompt {
  const prompt = offeredPrompts(context, meta).find((one) => one.name === name || one.definition.name === name);
  if (!prompt) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no prompt named ${name}.`);
  return prompt;
}

function toMcpPrompt({ name, definition: { summary, description, mcp = {} } }: NamedPrompt): Prompt {
  return {
    name,
    title: summary ?? undefined,
    description,
    arguments: mcp.arguments,
    icons: mcp.icons,
    _meta: mcp._meta,
  };
}

/** The prompts of MCP servers, and the completion of a prompt's or a resource template's arguments. */
export function servePrompts(server: Server, context: McpRequestContext): void {
  server.setRequestHandler('prompts/list', ({ params }) => {
    const inOrder = offeredPrompts(context, params?._meta).sort((a, b) =>
      a.definition.name < b.definition.name ? -1 : 1,
    );
    const { page, nextCursor } = pageAfter(inOrder, params?.cursor);
    return { prompts: secretMasker().hide(page.map(toMcpPrompt)), nextCursor };
  });
  server.setRequestHandler(
    'prompts/get',
    relayed(context, async ({ name, arguments: given = {}, _meta }, request) => {
      const prompt = findPrompt(context, name, _meta);
      const result = await callContentSkill<GetPromptResult>(context, prompt, { arguments: given }, request);
      const blocks = withReadableLinks(
        context,
        prompt.server,
        result.messages.map(({ content }) => content),
      );
      return {
        ...result,
        messages: result.messages.map((one, at) => ({ ...one, content: blocks[at] ?? one.content })),
      };
    }),
  );
  server.setRequestHandler(
    'completion/complete',
    relayed(context, async (params, request) => {
      const { ref, argument, _meta } = params;
      const { skill, uri: template } =
        ref.type === 'ref/prompt'
          ? { skill: findPrompt(context, ref.name, _meta), uri: undefined }
          : ref.uri === SKILL_FILE.uriTemplate
            ? {}
            : findResource(resourceUris(context, _meta), ref.uri);
      if (!skill || !mayAskServer(context, skill)) return { completion: { values: [] } };
      const input = { complete: { ...argument, template }, arguments: params.context?.arguments };
      return callContentSkill<CompleteResult>(context, skill, input, request);
    }),
  );
}
