import { authorize } from '@/lib/domain/access/authorize';
import type { Owned } from '@/lib/domain/access/team';
import type { Definition } from '@/lib/domain/skill/definition';
import { mcpToolOf, missingServerOf } from '@/lib/domain/skill/mcp-server';
import type { Catalogue } from '@/lib/gateway';
import type { Prisma, Transaction } from '@/lib/platform/db';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import type { RegistryContext } from './context';
import { findVersions } from './read-versions';

/** The versions that take calls while their skill is switched on: the stable ones, and those being rolled out. */
export const SERVING = {
  OR: [{ stableOf: { isNot: null } }, { rollouts: { some: { status: 'running' } } }],
} satisfies Prisma.VersionWhereInput;

/** The MCP servers that these versions call, and that have been removed or were never added. */
export async function missingServers(db: Transaction, where: Prisma.VersionWhereInput): Promise<string[]> {
  const versions = await findVersions(db, where);
  const servers = await db.upstream.findMany({ select: { name: true } });
  return [...new Set(versions.flatMap(({ definition }) => missingServerOf(definition, servers) ?? []))];
}

/**
 * A tool is called with its server's credentials. So a version that names another tool than the stable one needs the
 * consent of an operator of that server, who may be in another team.
 */
function serverToConsent({ skills, servers }: Catalogue, definition: Definition): (Owned & { name: string }) | null {
  const [tool, before] = [mcpToolOf(definition), mcpToolOf(skills.get(definition.name)?.stable?.definition)];
  if (!tool || (tool.server === before?.server && tool.tool === before.tool)) return null;
  return { name: tool.server, team: servers.get(tool.server)?.team };
}

/** Whether the actor may let a version run that nobody has approved. */
export function mayVouchFor({ actor, catalogue }: RegistryContext, definition: Definition): boolean {
  const server = serverToConsent(catalogue, definition);
  const skill = catalogue.skills.get(definition.name) ?? null;
  return authorize(actor, 'operate', skill) && (!server || authorize(actor, 'operate', server));
}

export function requireServerConsent({ actor, catalogue }: RegistryContext, definition: Definition): void {
  const server = serverToConsent(catalogue, definition);
  if (server && !authorize(actor, 'operate', server))
    throw new Refusal('forbidden', msg('team.server_forbidden', { skill: definition.name, server: server.name }));
}

/** Call this before versions start to take calls. It refuses a version whose MCP server is missing. */
export async function requireServers(db: Transaction, where: Prisma.VersionWhereInput): Promise<void> {
  const [server] = await missingServers(db, where);
  if (server !== undefined) throw new Refusal('conflict', msg('mcp.server_missing', { name: server }));
}
