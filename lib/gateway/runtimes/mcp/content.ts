// Answers the calls of a server's prompts, resources and instructions, with the reviewed text in place of any other.

import { isDeepStrictEqual } from 'node:util';
import {
  type Client,
  type CompleteRequest,
  ProtocolError,
  ProtocolErrorCode,
  type RequestOptions,
  type Resource,
} from '@modelcontextprotocol/client';
import type { Definition } from '@/lib/domain/skill/definition';
import {
  type ContentInput,
  contentInputSchema,
  contentKindOf,
  LIVE_TEXT_TAG,
  type ListedResource,
  PROMPT_TOOL_PREFIX,
} from '@/lib/domain/skill/mcp-content';
import { mcpToolOf } from '@/lib/domain/skill/mcp-server';
import { fillPrompt, isBinary, placeholdersFor, textOfPrompt } from '@/lib/domain/skill/prompt-text';
import type { JsonObject } from '@/lib/util/json';
import { zodErrorMessage } from '@/lib/util/zod-fields';
import type { RunRequest } from '../handler-protocol';
import type { McpConnection } from './connection';
import { listPages } from './list-pages';
import { emptyIfUnknown } from './read-content';
import { watchResource } from './watch-resource';

const TEXT_CHANGED = 'The server has changed this prompt, so the approved text was given.';

export interface ContentCall {
  connection: McpConnection;
  client: Client;
  definition: Definition;
  request: RunRequest;
  /** The `_meta` and options for each request to the server. */
  _meta: JsonObject;
  options: RequestOptions;
  /** Sends a request during which the server may report progress, or ask the client. */
  relay<Sent extends { _meta?: object }, Result>(
    params: Sent,
    send: (params: Sent, options: RequestOptions) => Promise<Result>,
  ): Promise<Result>;
  warnings: string[];
}

const invalidParams = (message: string): ProtocolError => new ProtocolError(ProtocolErrorCode.InvalidParams, message);

async function complete(
  { client, _meta, options }: ContentCall,
  ref: CompleteRequest['params']['ref'],
  { complete: { name, value } = { name: '', value: '' }, arguments: known }: ContentInput,
): Promise<JsonObject> {
  if (!client.getServerCapabilities()?.completions) return { completion: { values: [] } };
  const params = { ref, argument: { name, value }, context: known && { arguments: known }, _meta };
  return client.complete(params, options);
}

async function getPrompt(call: ContentCall, name: string, given: Record<string, string> = {}): Promise<JsonObject> {
  const { connection, client, definition, _meta, relay } = call;
  const { text: approved, arguments: declared = [] } = definition.mcp ?? {};
  // Some servers report this as a fault of their own, which would open the breaker.
  const missing = declared.filter((one) => one.required && !Object.hasOwn(given, one.name)).map((one) => one.name);
  if (missing.length) throw invalidParams(`The prompt needs these arguments: ${missing.join(', ')}.`);
  const render = async (values: Record<string, string>) =>
    connection.masker('result').hide(await relay({ name, arguments: values, _meta }, client.getPrompt.bind(client)));

  const live = await render(given);
  // With an account for each user, the approved text is not used: it was read from the account that all shared before.
  if (!approved || connection.isPerUser || definition.tags.includes(LIVE_TEXT_TAG)) return live;
  const expected = fillPrompt(approved, declared, given);
  if (isDeepStrictEqual(textOfPrompt(live), expected)) return live;
  // Other arguments may give another text. That is allowed if the arguments that were reviewed still give the approved one.
  const sample = declared.length ? await render(placeholdersFor(declared)).catch(() => null) : null;
  if (sample && isDeepStrictEqual(textOfPrompt(sample), approved)) return live;
  call.warnings.push(TEXT_CHANGED);
  return { ...expected, messages: [...expected.messages, ...live.messages.filter(isBinary)] };
}

/** What changes with a resource's content is not reviewed. */
export function withoutLiveFacts({ size: _, annotations, ...resource }: Resource): ListedResource {
  const { lastModified: __, ...others } = annotations ?? {};
  return { ...resource, ...(Object.keys(others).length > 0 && { annotations: others }) };
}

function withApprovedText(live: Resource, approved: ListedResource | undefined): JsonObject {
  const { title: _, description: __, ...undescribed } = live;
  if (!approved) return undescribed;
  const lastModified = live.annotations?.lastModified;
  const annotations = lastModified ? { ...Object(approved.annotations), lastModified } : approved.annotations;
  return { ...approved, size: live.size, annotations };
}

async function listResources({ connection, client, definition, options }: ContentCall, cursor?: string) {
  const approved = new Map(connection.isPerUser ? [] : definition.mcp?.resources?.map((one) => [one.uri, one]));
  const listing = listPages<Resource>(client, 'resources', () => options, cursor);
  const { items, nextCursor } = await listing.catch(emptyIfUnknown);
  return { resources: items.map((one) => withApprovedText(one, approved.get(one.uri))), nextCursor };
}

async function callResources(call: ContentCall, input: ContentInput): Promise<JsonObject> {
  const { connection, client, request, _meta, options } = call;
  const { read, subscribe } = input;
  if (input.complete) return complete(call, { type: 'ref/resource', uri: input.complete.template ?? '' }, input);
  // `readResource` could answer from the SDK's cache, which all end users of a link share.
  if (read !== undefined)
    return call.relay({ uri: read, _meta }, (params, sent) =>
      client.request({ method: 'resources/read', params }, sent),
    );
  if (subscribe === undefined) return listResources(call, input.cursor);
  const subscriber = request.forMcpServer?.subscriber;
  if (!subscriber) throw invalidParams('Only a client of /mcp can subscribe to a resource.');
  if (!client.getServerCapabilities()?.resources?.subscribe) throw invalidParams('Its server has no subscriptions.');
  await watchResource(connection, client, { uri: subscribe, owner: request.sessionOwner, subscriber }, options);
  return {};
}

/** It gives the result of the MCP method that the input asks for. */
export async function callContent(call: ContentCall): Promise<JsonObject> {
  const { definition, request } = call;
  const { data: input, error } = contentInputSchema.safeParse(request.input);
  if (!input) throw invalidParams(String(zodErrorMessage(error)));
  const kind = contentKindOf(definition);
  if (kind === 'instructions') return { instructions: definition.instructions };
  if (kind === 'resources') return callResources(call, input);
  const name = mcpToolOf(definition)?.tool.slice(PROMPT_TOOL_PREFIX.length) ?? '';
  return input.complete ? complete(call, { type: 'ref/prompt', name }, input) : getPrompt(call, name, input.arguments);
}
