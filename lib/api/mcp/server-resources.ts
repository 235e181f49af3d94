// The resources of MCP servers: their lists, reads and links.

import {
  type ContentBlock,
  type ReadResourceResult,
  type Resource,
  ResourceNotFoundError,
  type ResourceTemplateType,
} from '@modelcontextprotocol/server';
import { z } from 'zod';
import { visibleTo } from '@/lib/domain/access/authorize';
import type { JsonObject } from '@/lib/util/json';
import type { McpRequestContext } from './context';
import { unknownCursor } from './pages';
import { ResourceUris } from './resource-uris';
import {
  type ContentRequest,
  type ContentSkill,
  callContentSkill,
  contentSkills,
  mayAskServer,
} from './server-content';

/** A slow server must not hold up the list of the others. */
const LIST_MS = 5000;
const CURSOR = 'servers:';
const cursorsSchema = z.record(z.string(), z.string());

type ResourcePage = { resources: Resource[]; nextCursor?: string };

export function resourceUris(context: McpRequestContext, meta?: JsonObject): ResourceUris {
  const { actor, services } = context;
  function isOwn(uri: string): boolean {
    const [, tool] = /^skill:\/\/([^/]+)\//.exec(uri) ?? [];
    const skill = tool && visibleTo(actor, services.catalogue.skills).get(services.catalogue.resolveAlias(tool));
    return Boolean(skill && skill.shown.definition.kind === 'instructions');
  }
  return new ResourceUris(contentSkills(context, 'resources', meta), isOwn);
}

/** A server that is switched off, or that the caller may not see, has no resources. */
export function findResource(uris: ResourceUris, uri: string): { skill: ContentSkill; uri: string } {
  const found = uris.resolve(uri);
  if (!found?.skill.isOn) throw new ResourceNotFoundError(uri);
  return found;
}

/** Gives each `resource_link` the URI under which the client can read it. */
export function withReadableLinks(context: McpRequestContext, server: string, blocks: ContentBlock[]): ContentBlock[] {
  if (!blocks.some(({ type }) => type === 'resource_link')) return blocks;
  const uris = resourceUris(context);
  return blocks.map((one) => (one.type === 'resource_link' ? { ...one, uri: uris.forLink(server, one.uri) } : one));
}

export function serverTemplates(context: McpRequestContext, meta?: JsonObject): ResourceTemplateType[] {
  const uris = resourceUris(context, meta);
  return uris.skills
    .filter(({ isOn }) => isOn)
    .flatMap(({ server, definition }) =>
      (definition.mcp?.templates ?? []).map((one) => ({
        ...one,
        uriTemplate: uris.forClient(server, one.uriTemplate),
      })),
    );
}

export const isServerCursor = (cursor?: string): cursor is string => Boolean(cursor?.startsWith(CURSOR));

function cursorsIn(cursor: string): Record<string, string> {
  try {
    return cursorsSchema.parse(JSON.parse(cursor.slice(CURSOR.length)));
  } catch {
    throw unknownCursor();
  }
}

/** Each server is asked in the caller's own session. One that does not answer is listed as it was reviewed. */
export async function listServerResources(
  context: McpRequestContext,
  request: ContentRequest,
  cursor?: string,
): Promise<ResourcePage> {
  const uris = resourceUris(context, request._meta);
  const cursors = cursor === undefined ? null : cursorsIn(cursor);
  const asked = uris.skills.filter(({ isOn, server }) => isOn && (!cursors || Object.hasOwn(cursors, server)));
  const next: Record<string, string> = {};
  async function listOne(skill: ContentSkill): Promise<Resource[]> {
    const { server, definition } = skill;
    const isPrivate = context.services.mcpServers.connections.get(server)?.isPerUser;
    const reviewed: ResourcePage = { resources: (!cursors && !isPrivate && definition.mcp?.resources) || [] };
    const input = cursors ? { cursor: cursors[server] } : {};
    const { resources, nextCursor } = mayAskServer(context, skill)
      ? await callContentSkill<ResourcePage>(context, skill, input, request, { timeout_ms: LIST_MS }).catch(
          () => reviewed,
        )
      : reviewed;
    if (nextCursor !== undefined) next[server] = nextCursor;
    return resources.map((one) => ({ ...one, uri: uris.forClient(server, one.uri) }));
  }
  const resources = (await Promise.all(asked.map(listOne))).flat();
  return { resources, nextCursor: Object.keys(next).length ? CURSOR + JSON.stringify(next) : undefined };
}

export async function readServerResource(
  context: McpRequestContext,
  asked: string,
  request: ContentRequest,
): Promise<ReadResourceResult> {
  const uris = resourceUris(context, request._meta);
  const { skill, uri } = findResource(uris, asked);
  const result = await callContentSkill<ReadResourceResult>(context, skill, { read: uri }, request);
  const uriFor = (given: string): string => (given === uri ? asked : uris.forClient(skill.server, given));
  return { ...result, contents: result.contents.map((one) => ({ ...one, uri: uriFor(one.uri) })) };
}
