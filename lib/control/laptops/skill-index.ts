// The index that `npx skills add` and `skillops sync` read, and its archives.

import { authorize } from '@/lib/domain/access/authorize';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import {
  archiveOf,
  type FolderContext,
  type InstallableSkill,
  installableSkills,
  listingOf,
  readFolder,
} from './folders';
import { INDEX_SCHEMA, type SkillIndex } from './schema';

/** An internal skill stays here, unless it is one that a person starts by name. An agent's key sees neither kind. */
async function isDelivered(context: FolderContext, one: InstallableSkill): Promise<boolean> {
  const { actor } = context;
  if (!one.skill.definition.internal) return true;
  return (actor.role === 'device' || authorize(actor, 'read')) && (await listingOf(context, one)).isStartedByUser;
}

/** The `skills` command counts UTF-16 units, and drops an entry that has more than 1,024 in silence. */
const withinLimit = (description: string): string => description.slice(0, 1024).replace(/[\ud800-\udbff]$/, '');

export async function skillIndex(context: FolderContext, subject?: string): Promise<SkillIndex> {
  const query = subject === undefined ? '' : `?${new URLSearchParams({ subject })}`;
  const skills: SkillIndex['skills'] = [];
  for (const one of installableSkills(context, subject)) {
    if (!(await isDelivered(context, one))) continue;
    const { name, skill } = one;
    const { frontmatter, archiveDigest: digest } = await listingOf(context, one);
    const description = withinLimit(String(frontmatter.description).trim());
    skills.push({ name, description, type: 'archive', url: `${name}.zip${query}`, digest, version: skill.version });
  }
  return { $schema: INDEX_SCHEMA, skills };
}

export async function skillArchive(context: FolderContext, name: string, subject?: string): Promise<Uint8Array> {
  const one = installableSkills(context, subject).find((skill) => skill.name === name);
  if (!one || !(await isDelivered(context, one))) throw new Refusal('not_found', msg('skill.not_found', { name }));
  return archiveOf((await readFolder(context, one)).files);
}
