// What each source last held for each skill. A source is the server's skills folder, a pushed folder or an MCP server.

import type { SkillContent } from '@/lib/domain/skill/definition';
import { type Digest, digestOf, sha256 } from '@/lib/domain/skill/digest';
import { holdsTests, needsTests } from '@/lib/domain/skill/test-files';
import { versionOf } from '@/lib/gateway';
import type { Row, Transaction } from '@/lib/platform/db';
import type { SOURCE_ORIGINS } from './schema';

export type SourceOrigin = (typeof SOURCE_ORIGINS)[number];

/** The skills whose content differs from what the source held last time. Archived skills are left out. */
export async function filterUnseen<Content extends SkillContent>(
  db: Transaction,
  origin: SourceOrigin,
  contents: Content[],
): Promise<Content[]> {
  const sources = await db.source.findMany({ where: { origin }, select: { skillName: true, seen: true } });
  const archived = await db.skill.findMany({ where: { stage: 'archived' }, select: { name: true } });
  const seen = new Map(sources.map((source) => [source.skillName, source.seen]));
  const ignored = new Set(archived.map(({ name }) => name));
  return contents.filter(({ definition: { name }, hash }) => seen.get(name) !== hash && !ignored.has(name));
}

/** Saves what the source holds now. Content that is not in review agrees with stable, so it is the new merge base. */
export async function markSeen(
  tx: Transaction,
  origin: SourceOrigin,
  contents: SkillContent[],
  inReview = new Set<string>(),
): Promise<void> {
  const rows: Partial<Record<keyof Row.Source | 'skill', unknown>>[] = contents.map((content) => ({
    skill: content.definition.name,
    origin,
    seen: content.hash,
    base: inReview.has(content.definition.name) ? null : digestOf(content),
    gone: false,
  }));
  await tx.$executeRaw`
    INSERT INTO sources AS old SELECT * FROM json_populate_recordset(NULL::sources, ${JSON.stringify(rows)}::text::json)
    ON CONFLICT (skill, origin) DO UPDATE SET seen = excluded.seen, base = coalesce(excluded.base, old.base)`;
}

export async function markUnseen(tx: Transaction, origin: SourceOrigin, skills: string[]): Promise<void> {
  await tx.source.updateMany({ where: { origin, skillName: { in: skills } }, data: { seen: '' } });
}

export async function setMergeBases(
  tx: Transaction,
  rows: { origin: string; skill: string; base: Digest }[],
): Promise<void> {
  if (!rows.length) return;
  await tx.$executeRaw`
    UPDATE sources SET base = given.base
    FROM json_to_recordset(${JSON.stringify(rows)}::text::json) AS given (origin text, skill text, base jsonb)
    WHERE (sources.skill, sources.origin) = (given.skill, given.origin)`;
}

/**
 * Flags the skills of the server's folder that are not `present`, and asks an operator to switch them off. A skill that
 * is also pushed is never flagged.
 */
export async function updateFolderGone(tx: Transaction, present: string[]): Promise<void> {
  await tx.$executeRaw`
    UPDATE sources SET gone = NOT gone, requested = CASE WHEN gone THEN NULL ELSE false END WHERE origin = 'folder'
      AND gone <> (skill <> ALL(${present}::text[]) AND skill NOT IN (SELECT skill FROM sources WHERE origin = 'push'))`;
}

export async function clearFolderGone(tx: Transaction, skills: string[]): Promise<void> {
  await tx.source.updateMany({
    where: { skillName: { in: skills }, gone: true },
    data: { gone: false, requested: null },
  });
}

/**
 * Flags the pushed classes that their manifest no longer lists. A push may hold only part of a team's skills, so a skill
 * that is missing from it means nothing. But a manifest is always pushed whole. Each of `manifests` is its skills' names.
 */
export async function updatePushedManifests(tx: Transaction, manifests: string[][], pushed: string[]): Promise<void> {
  const origin = 'push';
  const before = await tx.source.findMany({
    where: { origin, skillName: { in: manifests.flat() } },
    select: { manifest: true },
    distinct: 'manifest',
  });
  const ids = before.flatMap(({ manifest }) => manifest ?? []);
  await tx.source.updateMany({ where: { origin, skillName: { in: pushed } }, data: { manifest: null } });
  await tx.source.updateMany({
    where: { origin, manifest: { in: ids } },
    data: { gone: true, requested: false, manifest: null },
  });
  for (const names of manifests)
    await tx.source.updateMany({
      where: { origin, skillName: { in: names } },
      data: { manifest: sha256(names.join('\n')) },
    });
}

/** Saves which skills have tests in their source. Adding a test needs no new version. */
export async function saveTested(
  tx: Transaction,
  origin: SourceOrigin,
  skills: { name: string; hasTests: boolean }[],
): Promise<void> {
  for (const hasTests of [true, false]) {
    const names = skills.filter((skill) => skill.hasTests === hasTests).map(({ name }) => name);
    await tx.source.updateMany({ where: { origin, skillName: { in: names } }, data: { hasTests } });
  }
}

/** The ids of the versions that need tests, and have none in their own files or in a source of their skill. */
export async function untestedVersions(db: Transaction, ids: string[]): Promise<Set<string>> {
  const rows = await db.version.findMany({
    where: { id: { in: ids }, skill: { sources: { none: { hasTests: true } } } },
  });
  const lacksTests = (content: SkillContent): boolean => needsTests(content.definition) && !holdsTests(content);
  return new Set(rows.filter((row) => lacksTests(versionOf(row))).map(({ id }) => id));
}
