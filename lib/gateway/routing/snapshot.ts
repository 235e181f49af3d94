import type { Definition, SkillContent } from '@/lib/domain/skill/definition';
import { sha256 } from '@/lib/domain/skill/digest';
import type { SkillState, SkillVersion } from '@/lib/domain/skill/version';
import { mapInSlices } from '@/lib/platform/pacing';
import { profileOf, type RoutingProfile } from './profile';

export type SkillMap = ReadonlyMap<string, SkillState>;

interface IndexedSkill {
  name: string;
  profile: RoutingProfile;
  /** Equal for two versions whose routing texts are the same. */
  key: string;
}

/** What an index is built from. Switches and percentages are left out, so changing them needs no rebuild. */
export interface IndexSnapshot {
  /** First the stable versions of live skills, then candidates and shadows, which must not move the others' scores. */
  entries: IndexedSkill[];
  liveCount: number;
  /** The keys of the entries. */
  keys: ReadonlySet<string>;
  key: string;
}

const cache = new WeakMap<Definition, IndexedSkill>();

export function indexedSkillOf(definition: Definition): IndexedSkill {
  const cached = cache.get(definition);
  if (cached) return cached;
  const { name } = definition;
  const profile = profileOf(definition);
  const entry = { name, profile, key: sha256(JSON.stringify([name, profile])).slice(0, 24) };
  cache.set(definition, entry);
  return entry;
}

/** A catalogue that no database holds, such as a folder's. */
export function skillsOf(contents: (SkillContent & { enabled?: boolean })[]): Map<string, SkillState> {
  return new Map(
    contents.map(({ enabled = true, ...content }) => {
      const { name, version } = content.definition;
      return [name, { name, enabled, stage: 'live', stable: { ...content, version }, rollout: null }];
    }),
  );
}

function snapshotOf(skills: SkillMap): IndexSnapshot {
  const ranked = [...skills.values()]
    .filter(({ stage }) => stage === 'live' || stage === 'shadow')
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const isRouted = ({ definition }: SkillVersion): boolean => !definition.internal;
  const live = ranked.flatMap(({ stage, stable }) => (stage === 'live' && stable) || []).filter(isRouted);
  const versions = [
    ...live,
    ...ranked.flatMap(({ stable, rollout }) => [stable ?? [], rollout?.candidate ?? []].flat()).filter(isRouted),
  ];
  const entries = [
    ...new Map(versions.map(({ definition }) => indexedSkillOf(definition)).map((one) => [one.key, one])).values(),
  ];
  const keys = entries.map(({ key }) => key);
  return { entries, liveCount: live.length, keys: new Set(keys), key: sha256(live.length + keys.join()) };
}

/** As `snapshotOf`, but calls are served while it reads the definitions that are new. */
export async function pacedSnapshotOf(skills: SkillMap): Promise<IndexSnapshot> {
  await mapInSlices([...skills.values()], ({ stable, rollout }) =>
    [stable, rollout?.candidate].map((version) => version && indexedSkillOf(version.definition)),
  );
  return snapshotOf(skills);
}

/** A catalogue to measure with: the stable versions alone, each with the definition that `edit` gives it. */
export function withDefinitions(skills: SkillMap, edit: (definition: Definition) => Definition): SkillMap {
  return new Map(
    [...skills].map(([name, { stable, ...state }]) => [
      name,
      { ...state, stable: stable && { ...stable, definition: edit(stable.definition) }, rollout: null },
    ]),
  );
}
