// An MCP server's prompts, resources and instructions are internal skills, so they are reviewed, switched and limited
// as its tools are. Their `remote.tool` says which they are, and their `mcp` field holds the reviewed text.

import { z } from 'zod';
import { isObject, jsonObject } from '@/lib/util/json';
import type { Remote } from './remote';

export const RESOURCES_TOOL = 'mcp:resources';
export const INSTRUCTIONS_TOOL = 'mcp:instructions';
export const PROMPT_TOOL_PREFIX = 'mcp:prompt/';

/** A prompt with this tag is passed on as its server gives it, and its messages are not reviewed. */
export const LIVE_TEXT_TAG = 'live-text';

export const CONTENT_KINDS = ['prompt', 'resources', 'instructions'] as const;
export type ContentKind = (typeof CONTENT_KINDS)[number];

/** Null for a real tool. */
export function contentKindOfTool(tool: string): ContentKind | null {
  if (tool.startsWith(PROMPT_TOOL_PREFIX)) return 'prompt';
  return tool === RESOURCES_TOOL ? 'resources' : tool === INSTRUCTIONS_TOOL ? 'instructions' : null;
}

export const contentKindOf = ({ remote }: { remote: Remote | null }): ContentKind | null =>
  isObject(remote) && 'tool' in remote ? contentKindOfTool(remote.tool) : null;

const optional = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const optionalText = z.string().optional();
const flag = z.boolean().optional();

const promptTextSchema = z.object({
  description: optionalText,
  messages: z.array(z.looseObject({ role: z.enum(['user', 'assistant']), content: jsonObject })),
});
export type PromptText = z.infer<typeof promptTextSchema>;

const described = { name: z.string(), title: optionalText, description: optionalText, mimeType: optionalText };

/** The `mcp` field. One bad value would make a client refuse a whole list, so it is checked whenever it is written. */
export const mcpListingSchema = z.object({
  /** A tool's, without the two hints that `read_only` and `idempotent` give. */
  annotations: z.looseObject({ title: optionalText, destructiveHint: flag, openWorldHint: flag }).optional(),
  icons: z
    .array(
      z.object({
        src: z.string(),
        mimeType: optionalText,
        sizes: z.array(z.string()).optional(),
        theme: optional(z.enum(['light', 'dark'])),
      }),
    )
    .optional(),
  _meta: jsonObject.optional(),
  /** A prompt's. */
  arguments: z.array(z.looseObject({ name: z.string(), description: optionalText, required: flag })).optional(),
  /** What a prompt gives for `{{NAME}}` in each argument. It is absent if the text cannot be held. */
  text: promptTextSchema.optional(),
  /** The resources that have a title or a description. */
  resources: z.array(z.looseObject({ uri: z.string(), ...described })).optional(),
  templates: z.array(z.looseObject({ uriTemplate: z.string(), ...described })).optional(),
  /** The URI schemes of all the resources that the server lists. */
  schemes: z.array(z.string()).optional(),
});
export type McpListing = z.infer<typeof mcpListingSchema>;
export type ListedResource = NonNullable<McpListing['resources']>[number];

export const schemeOf = (uri: string): string => /^[a-z][\w+.-]*:/i.exec(uri)?.[0] ?? '';

/** What a call of a prompt's or the resources' skill asks for. A prompt's call is a `get` unless it has `complete`. */
export const contentInputSchema = z.strictObject({
  arguments: z.record(z.string(), z.string()).optional(),
  read: optionalText,
  subscribe: optionalText,
  cursor: optionalText,
  complete: z.object({ name: z.string(), value: z.string(), template: optionalText }).optional(),
});
export type ContentInput = z.infer<typeof contentInputSchema>;
