import path from 'node:path';
import { ResourceNotFoundError, type Server } from '@modelcontextprotocol/server';
import { blobReader, maskFile, offeredVersions } from '@/lib/control/registry';
import { skillMarkdown } from '@/lib/control/sources/import-export';
import { codeFiles } from '@/lib/domain/skill/content';
import type { SkillVersion } from '@/lib/domain/skill/version';
import { secretMasker } from '@/lib/platform/secrets';
import { encodeFile } from '@/lib/util/file-content';
import { type McpRequestContext, subjectOfList } from './context';
import { pageAfter } from './pages';

const MARKDOWN = 'text/markdown';
const TEMPLATE = {
  name: 'skill_file',
  uriTemplate: 'skill://{skill}/{+path}',
  description: "A file that a skill's instructions name.",
};

/** Instruction skills, as `skill://NAME/SKILL.md` and the files beside it. */
export function serveResources(server: Server, context: McpRequestContext): void {
  const { catalogue, db } = context.services;
  const rootOf = ({ definition }: SkillVersion): string => `skill://${catalogue.toolNameOf(definition.name)}/`;
  const offered = (meta?: Record<string, unknown>): SkillVersion[] =>
    offeredVersions(catalogue, context.actor, subjectOfList(context, meta)).filter(
      ({ definition }) => definition.kind === 'instructions' && !definition.requires_approval,
    );

  server.setRequestHandler('resources/templates/list', () => ({ resourceTemplates: [TEMPLATE] }));
  server.setRequestHandler('resources/list', ({ params }) => {
    const { page, nextCursor } = pageAfter(offered(params?._meta), params?.cursor);
    const resources = page.map((skill) => {
      const { name, description } = skill.definition;
      return { uri: `${rootOf(skill)}SKILL.md`, name, description, mimeType: MARKDOWN };
    });
    return { resources: secretMasker().hide(resources), nextCursor };
  });
  server.setRequestHandler('resources/read', async ({ params: { uri, _meta } }) => {
    const [root, tool = ''] = /^skill:\/\/([^/]+)\//.exec(uri) ?? [];
    const skill = offered(_meta).find(({ definition }) => definition.name === catalogue.resolveAlias(tool));
    if (skill && uri === `${root}SKILL.md`)
      return { contents: [{ uri, mimeType: MARKDOWN, text: secretMasker().hide(skillMarkdown(skill)) }] };
    const [, file] =
      Object.entries(skill ? codeFiles(skill) : {}).find(([stored]) => {
        const own = skill && root + path.posix.relative(skill.definition.folder, stored);
        return own && (uri === own || uri === encodeURI(own));
      }) ?? [];
    const bytes = file && (await blobReader(db)([file.hash])).get(file.hash);
    if (!skill || !bytes) throw new ResourceNotFoundError(uri);
    const { encoding, content } = encodeFile(maskFile(skill, bytes));
    return { contents: [encoding === 'base64' ? { uri, blob: content } : { uri, text: content }] };
  });
}
