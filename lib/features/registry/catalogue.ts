import { definitionSchema, type FileManifest } from '@/lib/core/definition';
import type { SkillState, SkillVersion } from '@/lib/features/executor';
import type { Database, Row } from '@/lib/platform/db';
import { type Stage, stageSchema } from './schema';

/** The statuses of a review whose version may yet be released. */
export const PENDING = ['open', 'approved'];
const VERSIONS_PER_QUERY = 500;

export interface CatalogueEntry extends SkillState {
  stage: Stage;
  pending: { reviewId: string; status: 'open' | 'approved'; content: SkillVersion } | null;
  /** The version that describes the skill: the stable one, or the pending one before a first release. */
  shown: SkillVersion;
}

export function versionOf({ version, hash, definition, files }: Row.Version): SkillVersion {
  return { version, hash, definition: definitionSchema.parse(definition), files: files as FileManifest };
}

/** Every skill, in memory and in order of name, so that a call waits on no query. */
export class Catalogue {
  skills: ReadonlyMap<string, CatalogueEntry> = new Map();
  private versions = new Map<string, SkillVersion>();
  private callers = new Map<string, string[]>();

  /** `onStable` hears of each enabled skill's stable version when it first appears. */
  constructor(
    private readonly db: Database,
    private readonly onStable: (version: SkillVersion) => void,
  ) {}

  async reload(): Promise<void> {
    const rows = await this.db.skill.findMany();
    const reviews = await this.db.review.findMany({
      where: { status: { in: PENDING } },
      include: { version: { select: { skillName: true } } },
    });
    const versions = await this.load([
      ...rows.flatMap((row) => row.stableId ?? []),
      ...reviews.map((review) => review.versionId),
    ]);
    const pendingOf = new Map(reviews.map((review) => [review.version.skillName, review]));

    const skills = new Map<string, CatalogueEntry>();
    const callers = new Map<string, string[]>();
    for (const { name, enabled, stage, stableId } of rows.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const stable = versions.get(stableId ?? '') ?? null;
      const review = pendingOf.get(name);
      const content = review && versions.get(review.versionId);
      const pending = content ? { reviewId: review.id, status: review.status as 'open' | 'approved', content } : null;
      const shown = stable ?? content;
      // A new skill whose only review was rejected has nothing to show.
      if (!shown) continue;
      skills.set(name, { name, enabled, stage: stageSchema.parse(stage), stable, pending, shown });
      for (const callee of stable?.definition.dependencies ?? [])
        callers.set(callee, [...(callers.get(callee) ?? []), name]);
      if (enabled && stable && stable !== this.skills.get(name)?.stable) this.onStable(stable);
    }
    this.skills = skills;
    this.versions = versions;
    this.callers = callers;
  }

  dependentsOf(name: string): string[] {
    return reachable(name, (skill) => this.callers.get(skill));
  }

  dependenciesOf(name: string): string[] {
    return reachable(name, (skill) => this.skills.get(skill)?.shown.definition.dependencies);
  }

  /** Versions never change, so only those not in memory are read. */
  private async load(ids: string[]): Promise<Map<string, SkillVersion>> {
    const versions = new Map<string, SkillVersion>();
    const missing: string[] = [];
    for (const id of ids) {
      const known = this.versions.get(id);
      if (known) versions.set(id, known);
      else missing.push(id);
    }
    while (missing.length) {
      const rows = await this.db.version.findMany({ where: { id: { in: missing.splice(0, VERSIONS_PER_QUERY) } } });
      for (const row of rows) versions.set(row.id, versionOf(row));
    }
    return versions;
  }
}

function reachable(start: string, next: (name: string) => string[] | undefined): string[] {
  const found = new Set([start]);
  for (const name of found) for (const other of next(name) ?? []) found.add(other);
  return [...found].slice(1);
}
