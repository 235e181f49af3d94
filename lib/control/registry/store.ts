// What reviews and rollouts may do to skills and versions. The caller records the audit event.

import type { SkillContent } from '@/lib/domain/skill/definition';
import type { Change } from '@/lib/platform/change';
import type { Row, Transaction } from '@/lib/platform/db';
import { chunksOf } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { requireServers } from './mcp-servers';

const ROWS_PER_INSERT = 250;

export interface NumberedContent {
  name: string;
  version: { id: string; number: string; isNew: boolean };
  content: SkillContent;
}

/** Stores the versions that are new. A new skill starts switched off. */
export async function storeVersions({ tx, at }: Change, versions: NumberedContent[]): Promise<void> {
  const added = versions.filter(({ version }) => version.isNew);
  for (const chunk of chunksOf(added, ROWS_PER_INSERT)) {
    // The JSON goes as text, which Postgres then stores as it is.
    const rows = chunk.map(({ name, version, content: { hash, definition, files } }) => ({
      ...version,
      name,
      hash,
      definition: JSON.stringify(definition),
      files: JSON.stringify(files),
    }));
    await tx.$executeRaw`
      WITH given AS (
        SELECT *, ${at.toISOString()}::text::timestamptz AS at FROM json_to_recordset(${JSON.stringify(rows)}::text::json)
          AS given (id text, name text, number text, hash text, definition text, files text)),
      named AS (INSERT INTO skills (name, enabled, created_at) SELECT name, false, at FROM given ON CONFLICT DO NOTHING)
      INSERT INTO versions (id, skill, version, hash, definition, files, created_at)
      SELECT id, name, number, hash, definition::json, files::json, at FROM given`;
  }
}

export async function setEnabled(tx: Transaction, names: string[], enabled: boolean): Promise<void> {
  if (names.length) await tx.skill.updateMany({ where: { name: { in: names } }, data: { enabled } });
}

/** Only for the first scan, when each skill has exactly one version. Switches on every skill except `disabled`. */
export async function setAllVersionsStable({ tx, at }: Change, disabled: string[]): Promise<void> {
  await tx.$executeRaw`
    UPDATE skills SET stable_id = versions.id, enabled = skills.name <> ALL(${disabled}::text[])
    FROM versions WHERE versions.skill = skills.name`;
  await tx.version.updateMany({ data: { stableAt: at } });
}

/** Makes each of these versions the stable one of its skill. */
export async function setStableVersions({ tx, at }: Change, ids: string[]): Promise<void> {
  await tx.$executeRaw`
    UPDATE skills SET stable_id = versions.id,
      earlier = CASE WHEN stable_id IS NULL THEN earlier ELSE array_append(earlier, stable_id) END
    FROM versions WHERE versions.id = ANY(${ids}::text[]) AND versions.skill = skills.name`;
  await tx.version.updateMany({ where: { id: { in: ids }, stableAt: null }, data: { stableAt: at } });
}

/** Makes the previous stable version stable again, and returns its number. */
export async function revertStableVersion(tx: Transaction, { name, earlier }: Row.Skill): Promise<string | undefined> {
  const stableId = earlier.at(-1);
  if (!stableId) throw new Refusal('conflict', msg('release.no_earlier_version', { name }));
  await requireServers(tx, { id: stableId });
  const { stable } = await tx.skill.update({
    where: { name },
    data: { stableId, earlier: earlier.slice(0, -1) },
    select: { stable: { select: { version: true } } },
  });
  return stable?.version;
}
