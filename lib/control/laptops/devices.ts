import type { FolderContext } from './folders';

/** Whether this is an instruction skill, and a device key that is not revoked has been used. */
export async function reachesLaptops({ db, catalogue }: FolderContext, skill: string): Promise<boolean> {
  if (catalogue.skills.get(skill)?.shown.definition.kind !== 'instructions') return false;
  return (await db.apiKey.count({ where: { role: 'device', revokedAt: null, lastUsedAt: { not: null } } })) > 0;
}
