import type { RegistryContext } from '@/lib/control/registry';
import { mcpAddressSchema, secretsOfServer } from '@/lib/domain/skill/mcp-server';
import { PENDING_PROPOSALS, versionOf } from '@/lib/gateway';
import type { SecretUses } from './schema';

/** One skill or MCP server asks for one name. */
export interface SecretNeed {
  name: string;
  kind: Exclude<keyof SecretUses, 'every_skill'>;
  user: string;
  team: string | null;
}

export async function listNeeds({ db, catalogue }: RegistryContext): Promise<SecretNeed[]> {
  const [proposed, servers] = await Promise.all([
    db.version.findMany({ where: { proposals: { some: PENDING_PROPOSALS } }, orderBy: { skillName: 'asc' } }),
    db.upstream.findMany({ orderBy: { name: 'asc' } }),
  ]);
  const needs = (kind: SecretNeed['kind'], user: string, team: string | null | undefined, names: string[] = []) =>
    names.map((name) => ({ name, kind, user, team: team ?? null }));
  return [
    ...[...catalogue.skills.values()]
      .filter(({ stage }) => stage !== 'archived')
      .flatMap(({ name, team, stable, rollout }) =>
        [stable, rollout?.candidate].flatMap((version) => needs('skills', name, team, version?.definition.secrets)),
      ),
    ...proposed.flatMap((row) =>
      needs('proposed', row.skillName, catalogue.skills.get(row.skillName)?.team, versionOf(row).definition.secrets),
    ),
    ...servers.flatMap(({ name, team, address }) => {
      const { data } = mcpAddressSchema.safeParse(address);
      return needs('mcp_servers', name, team, data && secretsOfServer(data));
    }),
  ];
}

export function usesOf(needs: SecretNeed[], isForEverySkill = false): SecretUses {
  const users = (wanted: SecretNeed['kind']): string[] => [
    ...new Set(needs.filter(({ kind }) => kind === wanted).map(({ user }) => user)),
  ];
  const skills = users('skills');
  return {
    skills,
    proposed: users('proposed').filter((name) => !skills.includes(name)),
    mcp_servers: users('mcp_servers'),
    every_skill: isForEverySkill,
  };
}
