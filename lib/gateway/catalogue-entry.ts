import { missingServerOf } from '@/lib/domain/skill/mcp-server';
import { type SkillState, type SkillVersion, stageSchema } from '@/lib/domain/skill/version';
import type { StoredSkill, StoredState } from './stored-skills';

export interface CatalogueEntry extends SkillState {
  /** The latest of its pending proposals. */
  pending: { review_id: string; version: string; status: 'open' | 'approved' } | null;
  /** The version that describes the skill: stable, or else the candidate, the latest proposal or the last one rolled out. */
  shown: SkillVersion;
  folderGone: boolean;
  createdAt: Date;
  missingServer: string | null;
}

/** A stage that only a newer server knows keeps the skill away from agents. */
const knownStageSchema = stageSchema.catch('shadow');

const shownIdOf = ({ stableId, running, proposal, lastTriedId }: StoredSkill): string | undefined =>
  stableId ?? running?.versionId ?? proposal?.versionId ?? lastTriedId;

export const versionIdsOf = (row?: StoredSkill | null): string[] =>
  row ? [shownIdOf(row), row.running?.versionId].filter((id) => id !== undefined) : [];

export const isReleased = ({ stableId, running }: StoredSkill): boolean => stableId !== null || running !== undefined;

export const servingVersions = ({ stage, stable, rollout }: SkillState): SkillVersion[] =>
  stage === 'archived' ? [] : [stable, rollout?.candidate ?? null].filter((version) => version !== null);

/** Null for a new skill whose only review was rejected, which has nothing to show. */
export function entryOf(
  row: StoredSkill,
  versions: ReadonlyMap<string, SkillVersion | undefined>,
  servers: StoredState['servers'],
): CatalogueEntry | null {
  const { name, enabled, resets, team, sharedWith, running, proposal } = row;
  const shown = versions.get(shownIdOf(row) ?? '');
  if (!shown) return null;
  const candidate = running && versions.get(running.versionId);
  const missingServer = missingServerOf(shown.definition, servers);
  return {
    name,
    // Without its MCP server every call would fail, so it counts as off until the server is added.
    enabled: enabled && missingServer === null,
    missingServer,
    resets,
    team,
    sharedWith,
    shown,
    stage: knownStageSchema.parse(row.stage),
    stable: row.stableId ? shown : null,
    rollout: candidate ? { id: running.id, salt: running.salt, percent: running.percent, candidate } : null,
    pending: proposal ? { review_id: proposal.review_id, version: proposal.version, status: proposal.status } : null,
    folderGone: row.folderGone ?? false,
    createdAt: new Date(row.createdAt),
  };
}
