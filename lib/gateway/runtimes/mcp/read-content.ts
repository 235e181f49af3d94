// Reads what a server offers besides tools, for a review.

import { isDeepStrictEqual } from 'node:util';
import {
  type Client,
  type Prompt,
  ProtocolError,
  ProtocolErrorCode,
  type Resource,
  type ResourceTemplateType,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Tool,
} from '@modelcontextprotocol/client';
import type { PromptText } from '@/lib/domain/skill/mcp-content';
import { placeholdersFor, textOfPrompt } from '@/lib/domain/skill/prompt-text';
import { unmarkAnswer } from '@/lib/util/long-integers';
import { describeError } from '../remote-results';
import type { McpConnection } from './connection';
import { listPages } from './list-pages';

export const MAX_PROMPTS = 500;
const MAX_TEXT_CHARS = 100_000;
const READ_MS = 30_000;

export interface ServerContent {
  instructions?: string;
  prompts: (Prompt & { text?: PromptText })[];
  /** Absent if the server has no resources. */
  resources?: { listed: Resource[]; templates: ResourceTemplateType[] };
  /** Why a kind could not be read. The message is masked. */
  failures: { kind: 'prompt' | 'resources'; cause: string }[];
}

type Options = () => { timeout: number };

/** Errors of the connection, and not of the prompt. They must not remove its text from the review. */
const isPassing = (error: unknown): boolean =>
  error instanceof SdkError
    ? [SdkErrorCode.RequestTimeout, SdkErrorCode.ConnectionClosed].includes(error.code) ||
      (error instanceof SdkHttpError && error.status !== 400)
    : error instanceof TypeError;

/** A prompt's text for placeholders, unless the server refuses them, or the text is very long or differs each time. */
async function readText(client: Client, prompt: Prompt, options: Options): Promise<PromptText | undefined> {
  const params = { name: prompt.name, arguments: placeholdersFor(prompt.arguments) };
  const render = async () => textOfPrompt(await client.request({ method: 'prompts/get', params }, options()));
  try {
    const text = await render();
    return JSON.stringify(text).length <= MAX_TEXT_CHARS && isDeepStrictEqual(text, await render()) ? text : undefined;
  } catch (error) {
    if (isPassing(error)) throw error;
    return undefined;
  }
}

async function readPrompts(client: Client, options: Options, withText: boolean): Promise<ServerContent['prompts']> {
  const { items } = await listPages<Prompt>(client, 'prompts', options);
  const prompts: ServerContent['prompts'] = [];
  for (const prompt of items)
    prompts.push({
      ...prompt,
      text: withText && prompts.length < MAX_PROMPTS ? await readText(client, prompt, options) : undefined,
    });
  return prompts;
}

/** A server that has only resources, or only templates, often lacks the other method. */
export function emptyIfUnknown(error: unknown): { items: never[]; nextCursor?: undefined } {
  if (error instanceof ProtocolError && error.code === ProtocolErrorCode.MethodNotFound) return { items: [] };
  // In the current era, that error comes with the status 404.
  if (error instanceof SdkHttpError && /"code"\s*:\s*-32601\b/.test(error.message)) return { items: [] };
  throw error;
}

async function readResources(client: Client, options: Options): Promise<ServerContent['resources']> {
  const listed = await listPages<Resource>(client, 'resources', options).catch(emptyIfUnknown);
  const templates = await listPages<ResourceTemplateType>(client, 'resourceTemplates', options).catch(emptyIfUnknown);
  return { listed: unmarkAnswer(listed.items, Number), templates: templates.items };
}

/** It never rejects, because a server's tools must not depend on the rest. */
async function readContent(connection: McpConnection): Promise<ServerContent> {
  const content: ServerContent = { prompts: [], failures: [] };
  async function read(kind: 'prompt' | 'resources', work: (client: Client, options: Options) => Promise<void>) {
    try {
      await connection.withLink({}, ({ client }) => {
        const by = performance.now() + READ_MS;
        content.instructions = client.getInstructions();
        return work(client, () => ({ timeout: Math.max(1, by - performance.now()) }));
      });
    } catch (error) {
      content.failures.push({ kind, cause: describeError(error, connection.masker('log')) });
    }
  }
  await read('prompt', async (client, options) => {
    if (client.getServerCapabilities()?.prompts)
      content.prompts = await readPrompts(client, options, !connection.isPerUser);
  });
  await read('resources', async (client, options) => {
    if (client.getServerCapabilities()?.resources) content.resources = await readResources(client, options);
  });
  // Where each end user has an account, these are the admin's own. Only their schemes hold for everyone.
  if (connection.isPerUser && content.resources)
    content.resources.listed = content.resources.listed.map(({ uri, name }) => ({ uri, name }));
  return connection.masker('result').hide(content);
}

/** What a server offers, as it was just read. */
export interface ServerOffer {
  tools: Tool[];
  content: ServerContent;
}

/** Only a failure to list the tools is thrown. Its message is masked. */
export async function readOffer(connection: McpConnection): Promise<ServerOffer> {
  return { tools: await connection.listTools(), content: await readContent(connection) };
}
