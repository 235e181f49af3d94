import type { Server } from '@modelcontextprotocol/server';
import { offeredVersions } from '@/lib/control/registry';
import type { SkillVersion } from '@/lib/domain/skill/version';
import { secretMasker } from '@/lib/platform/secrets';
import { type McpRequestContext, subjectOfList } from './context';
import { pageAfter } from './pages';
import { relayed } from './server-content';
import { isServerCursor, listServerResources, readServerResource, serverTemplates } from './server-resources';
import { readSkillFile } from './skills';

const MARKDOWN = 'text/markdown';
export const SKILL_FILE = {
  name: 'skill_file',
  uriTemplate: 'skill://{skill}/{+path}',
  description: "A file that a skill's instructions name.",
};

/** Instruction skills, as `skill://NAME/SKILL.md` and the files beside it, and then the MCP servers' resources. */
export function serveResources(server: Server, context: McpRequestContext): void {
  const { catalogue } = context.services;
  const rootOf = ({ definition }: SkillVersion): string => `skill://${catalogue.toolNameOf(definition.name)}/`;
  const offered = (meta?: Record<string, unknown>): SkillVersion[] =>
    offeredVersions(catalogue, context.actor, subjectOfList(context, meta)).filter(
      ({ definition }) => definition.kind === 'instructions' && !definition.requires_approval,
    );

  server.setRequestHandler('resources/templates/list', ({ params }) => ({
    resourceTemplates: [SKILL_FILE, ...secretMasker().hide(serverTemplates(context, params?._meta))],
  }));
  server.setRequestHandler(
    'resources/list',
    relayed(context, async ({ cursor, _meta } = {}, request) => {
      if (isServerCursor(cursor)) return secretMasker().hide(await listServerResources(context, request, cursor));
      const { page, nextCursor } = pageAfter(offered(_meta), cursor);
      const resources = page.map((skill) => {
        const { name, description } = skill.definition;
        return { uri: `${rootOf(skill)}SKILL.md`, name, description, mimeType: MARKDOWN };
      });
      const rest = nextCursor ? { resources: [], nextCursor } : await listServerResources(context, request);
      return { resources: secretMasker().hide([...resources, ...rest.resources]), nextCursor: rest.nextCursor };
    }),
  );
  server.setRequestHandler(
    'resources/read',
    relayed(context, async ({ uri, _meta }, request) => {
      return (await readSkillFile(context, uri, _meta)) ?? readServerResource(context, uri, request);
    }),
  );
}
