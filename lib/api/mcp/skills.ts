// MCP's skills extension: instruction skills as folders under `skill://agent.skills/NAME/`, with a digest for each file.
// The same files are under `skill://TOOL_NAME/`, but there SKILL.md is written by SkillOps and names the released version.

import { ProtocolError, ProtocolErrorCode, ResourceNotFoundError, type Server } from '@modelcontextprotocol/server';
import { DIRECTORY_MIME_TYPE, SKILL_LIMITS, SKILLS_EXTENSION_ID } from '@modelcontextprotocol/server/ext/skills';
import { z } from 'zod';
import { type InstallableSkill, installableSkills, listingOf, readFolder } from '@/lib/control/laptops';
import { skillMarkdown } from '@/lib/control/sources/import-export';
import { secretMasker } from '@/lib/platform/secrets';
import { sumOf } from '@/lib/util/collections';
import { encodeFile } from '@/lib/util/file-content';
import { type McpRequestContext, subjectOfList } from './context';
import { pageAfter } from './pages';

export const SKILLS_EXTENSION = { [SKILLS_EXTENSION_ID]: { directoryRead: true } };

type RequestMeta = Record<string, unknown> | undefined;
const _meta = z.record(z.string(), z.unknown()).optional();
const LIST = { params: z.object({ cursor: z.string().optional(), _meta }).default({}) };
const ONE = { params: z.object({ uri: z.string(), _meta }) };

/** No tool name has a dot, so this is no skill's own address. */
const FOLDERS = 'skill://agent.skills/';

const uriOf = (name: string, file: string): string =>
  `${FOLDERS}${name}/${file.split('/').map(encodeURIComponent).join('/')}`;
const mimeTypeOf = (file: string): string | undefined => (/\.md$/i.test(file) ? 'text/markdown' : undefined);
const folderContextOf = ({ services: { db, catalogue }, actor }: McpRequestContext) => ({ db, catalogue, actor });

function offered(context: McpRequestContext, meta: RequestMeta): InstallableSkill[] {
  const skills = installableSkills(folderContextOf(context), subjectOfList(context, meta));
  return skills.filter(({ skill }) => !skill.definition.internal);
}

function decoded(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

/** The skill that a URI is in, and the path inside it as typed. */
function locate(context: McpRequestContext, uri: string, meta: RequestMeta) {
  const [, isFolder, root, path = ''] = /^skill:\/\/(agent\.skills\/)?([^/]+)(?:\/(.*))?$/s.exec(uri) ?? [];
  if (!root) return undefined;
  const named = context.services.catalogue.resolveAlias(root);
  const one = offered(context, meta).find(({ name, skill }) =>
    isFolder ? name === root : skill.definition.name === named,
  );
  return one && { one, path, isFolder };
}

/** Null for a skill that is larger than the extension allows. */
async function entryOf(context: McpRequestContext, one: InstallableSkill) {
  const { frontmatter, files } = await listingOf(folderContextOf(context), one);
  if (files.length > SKILL_LIMITS.files || sumOf(files.map(({ size }) => size)) > SKILL_LIMITS.bytes) return null;
  const resources = files.map(({ path, digest, size }) => ({ uri: uriOf(one.name, path), digest, size }));
  return { uri: uriOf(one.name, 'SKILL.md'), frontmatter, resources };
}

/** The answer to `resources/read`, or undefined if the URI is in no skill. */
export async function readSkillFile(context: McpRequestContext, uri: string, meta: RequestMeta) {
  const found = locate(context, uri, meta);
  if (!found) return undefined;
  const mimeType = mimeTypeOf(found.path);
  if (!found.isFolder && found.path === 'SKILL.md')
    return { contents: [{ uri, mimeType, text: secretMasker().hide(skillMarkdown(found.one.skill)) }] };
  const { files } = await readFolder(folderContextOf(context), found.one);
  const file = files.get(decoded(found.path)) ?? files.get(found.path);
  if (!file) throw new ResourceNotFoundError(uri);
  const { encoding, content } = encodeFile(file.bytes, { exact: Boolean(found.isFolder) });
  return { contents: [encoding === 'base64' ? { uri, mimeType, blob: content } : { uri, mimeType, text: content }] };
}

export function serveSkills(server: Server, context: McpRequestContext): void {
  const caching = context.isLegacy ? {} : { ttlMs: 0, cacheScope: 'private' };
  server.setRequestHandler('skills/list', LIST, async ({ cursor, _meta }) => {
    const all = new Map(offered(context, _meta).map((one) => [one.skill, one]));
    const { page, nextCursor } = pageAfter([...all.keys()], cursor);
    const skills = [];
    for (const one of page.flatMap((skill) => all.get(skill) ?? [])) skills.push(await entryOf(context, one));
    return { skills: skills.filter(Boolean), nextCursor, ...caching };
  });
  server.setRequestHandler('skills/get', ONE, async ({ uri, _meta }) => {
    const found = locate(context, uri, _meta);
    const skill = found && (await entryOf(context, found.one));
    if (skill?.uri !== uri) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `No skill is served at ${uri}.`);
    return { skill, ...caching };
  });
  server.setRequestHandler('resources/directory/read', ONE, async ({ uri, _meta }) => {
    const found = locate(context, uri, _meta);
    const files = found ? (await listingOf(folderContextOf(context), found.one)).files : [];
    const prefix = decoded(found?.path ?? '').replace(/([^/])$/, '$1/');
    const children = new Map<string, object>();
    for (const { path } of files.filter(({ path }) => path.startsWith(prefix))) {
      const [name = '', inner] = path.slice(prefix.length).split('/');
      const mimeType = inner ? DIRECTORY_MIME_TYPE : mimeTypeOf(name);
      children.set(name, { uri: uriOf(found?.one.name ?? '', prefix + name), name, mimeType });
    }
    if (!children.size) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `${uri} is not a folder of a skill.`);
    return { resources: [...children.values()], ...caching };
  });
}
