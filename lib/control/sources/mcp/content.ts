// The fields of the skills that stand for a server's tools, prompts, resources and instructions.

import type { Tool } from '@modelcontextprotocol/client';
import {
  contentKindOfTool,
  INSTRUCTIONS_TOOL,
  type McpListing,
  PROMPT_TOOL_PREFIX,
  RESOURCES_TOOL,
  schemeOf,
} from '@/lib/domain/skill/mcp-content';
import { MAX_PROMPTS, type ServerContent, withoutLiveFacts } from '@/lib/gateway';
import type { JsonObject } from '@/lib/util/json';
import { type Message, msg } from '@/lib/util/message';

const MAX_DESCRIBED_RESOURCES = 1000;

export interface OfferedItem {
  /** Its `remote.tool`. */
  tool: string;
  /** The names that its skill may take, the best first. */
  names: string[];
  fields: JsonObject;
}

const text = (description: string) => ({ type: 'string', description });
const ARGUMENTS = {
  type: 'object',
  additionalProperties: { type: 'string' },
  description: 'The value of each argument.',
};
const COMPLETE = {
  type: 'object',
  description: 'Asks how one argument could be completed.',
  properties: { name: text('The argument.'), value: text('What has been typed.'), template: text('A URI template.') },
};
const RESOURCE_PARAMETERS = {
  read: text('The URI to read. With no parameter, the resources are listed.'),
  subscribe: text('The URI to subscribe to. Only a client of /mcp can.'),
  cursor: text('Where the list goes on.'),
};

/** Null if it is empty, so that a plain tool has no such field. */
function listingOf(parts: McpListing): McpListing | null {
  const given = Object.entries(parts).filter(([, value]) => Object.keys(value ?? {}).length > 0);
  return given.length ? Object.fromEntries(given) : null;
}

export function itemOfTool(server: string, offered: Tool): OfferedItem {
  const { name: tool, title, description, inputSchema, outputSchema, icons, _meta } = offered;
  const { readOnlyHint = false, idempotentHint = false, ...annotations } = offered.annotations ?? {};
  const plain = tool.normalize('NFC').trim();
  const mcp = listingOf({ annotations, icons, _meta });
  const fields = {
    summary: title ?? annotations.title ?? null,
    description: description?.trim() || title || tool,
    group: server,
    parameters: inputSchema,
    returns: outputSchema ?? null,
    read_only: readOnlyHint,
    idempotent: idempotentHint,
    timeout_ms: 30_000,
    remote: { server, tool },
    ...(mcp && { mcp }),
  };
  return { tool, names: contentKindOfTool(tool) ? [] : [plain, `${server}_${plain}`], fields };
}

/** `hasLiveText` says whether a prompt's messages are passed on without a review. */
export function itemsOfContent(
  server: string,
  { instructions, prompts, resources, failures }: ServerContent,
  hasLiveText: (tool: string) => boolean,
): { items: OfferedItem[]; problems: Message[] } {
  const problems = failures.map(({ kind, cause }) =>
    msg(kind === 'prompt' ? 'mcp.prompts_failed' : 'mcp.resources_failed', { cause }),
  );
  const items: OfferedItem[] = [];
  function add(tool: string, name: string, properties: JsonObject, own: JsonObject): void {
    const parameters = { type: 'object', properties };
    const fields = { ...own, group: server, internal: true, read_only: true, timeout_ms: 30_000, parameters };
    items.push({ tool, names: [`${server}.${name}`], fields: { ...fields, remote: { server, tool } } });
  }

  if (instructions?.trim())
    add(INSTRUCTIONS_TOOL, 'instructions', {}, { description: `The instructions of ${server}.`, instructions });
  if (prompts.length > MAX_PROMPTS) problems.push(msg('mcp.too_many_prompts', { limit: MAX_PROMPTS }));
  for (const { name, title, description, icons, _meta, ...prompt } of prompts.slice(0, MAX_PROMPTS)) {
    const tool = PROMPT_TOOL_PREFIX + name;
    const mcp = listingOf({
      arguments: prompt.arguments,
      text: hasLiveText(tool) ? undefined : prompt.text,
      icons,
      _meta,
    });
    const fields = { summary: title ?? null, description: description?.trim() || title || name, mcp };
    const word = name.normalize('NFC').trim().replace(/\s+/g, '_');
    add(tool, `prompt.${word}`, { arguments: ARGUMENTS, complete: COMPLETE }, fields);
  }
  if (resources) {
    // A server may list them in any order, which is no change.
    const described = resources.listed
      .filter(({ title, description }) => title || description)
      .sort((a, b) => (a.uri < b.uri ? -1 : 1));
    if (described.length > MAX_DESCRIBED_RESOURCES)
      problems.push(msg('mcp.too_many_resources', { limit: MAX_DESCRIBED_RESOURCES }));
    const mcp = listingOf({
      resources: described.slice(0, MAX_DESCRIBED_RESOURCES).map(withoutLiveFacts),
      templates: resources.templates,
      schemes: [...new Set(resources.listed.map(({ uri }) => schemeOf(uri)))].filter(Boolean).sort(),
    });
    const properties = { ...RESOURCE_PARAMETERS, arguments: ARGUMENTS, complete: COMPLETE };
    add(RESOURCES_TOOL, 'resources', properties, { description: `The resources of ${server}.`, mcp });
  }
  return { items, problems };
}
