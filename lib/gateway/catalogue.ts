import type { Owned } from '@/lib/domain/access/team';
import { ToolNames } from '@/lib/domain/skill/tool-name';
import type { SkillVersion } from '@/lib/domain/skill/version';
import type { Database, Prisma } from '@/lib/platform/db';
import { mapInSlices } from '@/lib/platform/pacing';
import { declareSecrets } from '@/lib/platform/secrets';
import { chunksOf, getOrCreate } from '@/lib/util/collections';
import { type CatalogueEntry, entryOf, isReleased, servingVersions, versionIdsOf } from './catalogue-entry';
import { type StoredSkill, StoredSkills, type StoredState } from './stored-skills';
import { versionOf } from './versions';

/** The proposals whose version may yet be released. */
export const PENDING_PROPOSALS = {
  state: 'pending',
  review: { verdict: { in: ['open', 'approved'] } },
} satisfies Prisma.ProposalWhereInput;
const VERSIONS_PER_QUERY = 200;

/** Every skill, in memory and in order of name, so that a call waits on no query. */
export class Catalogue {
  skills: ReadonlyMap<string, CatalogueEntry> = new Map();
  /** The names of the install's teams. */
  teams: string[] = [];
  /** The owner of each MCP server. */
  servers: ReadonlyMap<string, Owned> = new Map();
  /** The stable and candidate versions of the skills that are not archived. A switch leaves this the same array. */
  serving: SkillVersion[] = [];
  private toolNames = new ToolNames([]);
  private readonly stored: StoredSkills;
  private install: Omit<StoredState, 'changed'> = { servers: [], teams: [] };
  /** The rows that `skills` was made from, and those that have been read since. */
  private readonly applied = new Map<string, StoredSkill>();
  private readonly unapplied: StoredState['changed'] = new Map();
  /** By id. Undefined stands for a version that was removed before it could be read. */
  private readonly versions = new Map<string, SkillVersion | undefined>();
  private callers = new Map<string, string[]>();
  /** For each skill, those that name it as their undo or fallback. */
  private naming = new Map<string, string[]>();
  private readonly announced = new WeakSet<SkillVersion>();

  /** `onServing` is called once for each version, when it starts to take calls. */
  constructor(
    private readonly db: Database,
    private readonly onServing: (version: SkillVersion) => void,
  ) {
    this.stored = new StoredSkills(db);
  }

  /** Reads what has changed. If that needs many new versions, only its stops apply until `finishReload` has loaded them. */
  async beginReload(): Promise<void> {
    const { changed, ...install } = await this.stored.readChanges();
    this.install = install;
    for (const [name, row] of changed) this.unapplied.set(name, row);
    await (this.missingVersions().length > VERSIONS_PER_QUERY ? this.applyStops() : this.finishReload());
  }

  /** Applies all that has been read in one step, so that no call sees a part of a release. */
  async finishReload(): Promise<void> {
    for (let ids = this.missingVersions(); ids.length; ids = this.missingVersions()) await this.load(ids);
    this.applyAll();
  }

  /** Throws if a version that should take calls could not be read. */
  checkReadable(): void {
    const faults = [...this.skills.values()]
      .filter(({ enabled, stage }) => enabled && stage !== 'archived')
      .flatMap(({ name, stable, rollout }) =>
        [stable, rollout?.candidate].flatMap((one) =>
          one?.unreadable ? `${name} ${one.version}: ${one.unreadable}` : [],
        ),
      );
    if (faults.length) throw new Error(faults.join('; '));
  }

  readonly has = (name: string): boolean => (this.skills.get(name)?.stage ?? 'archived') !== 'archived';

  namesInTeam(team: string): string[] {
    return [...this.skills.values()].filter((skill) => skill.team === team).map(({ name }) => name);
  }

  /** A model calls a skill by its tool name, which differs when providers would refuse the real one. */
  resolveAlias(called: string): string {
    return this.toolNames.skillOf(called);
  }

  toolNameOf(skill: string): string {
    return this.toolNames.toolNameOf(skill);
  }

  dependentsOf(name: string): string[] {
    return reachable(name, (skill) => this.callers.get(skill));
  }

  dependenciesOf(name: string): string[] {
    return reachable(name, (skill) => this.skills.get(skill)?.shown.definition.dependencies);
  }

  /** The skills that call `name` directly: as a dependency, an undo or a fallback. */
  directCallersOf(name: string): string[] {
    return [...new Set([...(this.callers.get(name) ?? []), ...(this.naming.get(name) ?? [])])];
  }

  /** Versions never change, so only those not in memory are read. */
  private missingVersions(): string[] {
    const missing: string[] = [];
    for (const row of this.unapplied.values())
      for (const id of versionIdsOf(row)) if (!this.versions.has(id)) missing.push(id);
    return missing;
  }

  private async load(ids: string[]): Promise<void> {
    for (const some of chunksOf(ids, VERSIONS_PER_QUERY)) {
      const rows = await this.db.version.findMany({ where: { id: { in: some } } });
      const read = new Map(await mapInSlices(rows, (row) => [row.id, versionOf(row)] as const));
      declareSecrets([...read.values()].flatMap(({ definition }) => definition.secrets));
      for (const id of some) if (!this.versions.has(id)) this.versions.set(id, read.get(id));
    }
  }

  /** Applies the switch-offs and rollbacks among what has been read, and nothing else. */
  private async applyStops(): Promise<void> {
    const isRolledBack = (row: StoredSkill): boolean =>
      row.earlierCount < (this.applied.get(row.name)?.earlierCount ?? 0);
    const rows = [...this.unapplied.values()].filter((row) => row !== null);
    await this.load(rows.filter(isRolledBack).flatMap(({ stableId }) => stableId ?? []));
    const skills = new Map(this.skills);
    for (const row of rows) {
      const entry = skills.get(row.name);
      // `finishReload` may have ended meanwhile.
      if (!entry || !this.unapplied.has(row.name)) continue;
      const earlier = isRolledBack(row) && this.versions.get(row.stableId ?? '');
      const isWithdrawn = !row.running && row.stableId === this.applied.get(row.name)?.stableId;
      skills.set(row.name, {
        ...entry,
        enabled: entry.enabled && row.enabled,
        ...(earlier && { stable: earlier, shown: earlier }),
        ...((earlier || isWithdrawn) && { rollout: null }),
      });
    }
    this.skills = skills;
  }

  private applyAll(): void {
    const { servers, teams } = this.install;
    // A server that comes or goes switches its tools.
    if (servers.length !== this.servers.size || servers.some(({ name }) => !this.servers.has(name)))
      for (const [name, row] of this.applied) if (!this.unapplied.has(name)) this.unapplied.set(name, row);
    this.servers = new Map(servers.map(({ name, team }) => [name, { team }]));
    this.teams = teams;
    if (!this.unapplied.size) return;

    const skills = new Map(this.skills);
    let [hasNewNames, hasNewVersions] = [false, false];
    for (const [name, row] of this.unapplied) {
      const before = this.applied.get(name);
      const entry = row && entryOf(row, this.versions, servers);
      hasNewNames ||= !entry || !before || isReleased(row) !== isReleased(before);
      hasNewVersions ||= row?.stage !== before?.stage || versionIdsOf(row).join() !== versionIdsOf(before).join();
      if (entry) {
        skills.set(name, entry);
        this.applied.set(name, row);
        if (row.enabled) this.announce(entry);
      } else {
        skills.delete(name);
        this.applied.delete(name);
      }
    }
    this.unapplied.clear();
    this.skills = hasNewNames ? new Map([...skills].sort(([a], [b]) => (a < b ? -1 : 1))) : skills;
    if (hasNewNames)
      this.toolNames = new ToolNames(
        Array.from(this.skills.values(), ({ name, createdAt }) => {
          const row = this.applied.get(name) as StoredSkill;
          return { name, createdAt, keptToolName: row.keptToolName, isReleased: isReleased(row) };
        }),
      );
    if (hasNewNames || hasNewVersions) this.indexVersions();
  }

  private announce(entry: CatalogueEntry): void {
    for (const version of servingVersions(entry).filter((one) => !this.announced.has(one))) {
      this.announced.add(version);
      this.onServing(version);
    }
  }

  /** Notes what serves and who calls whom, and forgets the versions that no skill shows or serves. */
  private indexVersions(): void {
    [this.callers, this.naming, this.serving] = [new Map(), new Map(), []];
    const used = new Set<SkillVersion>();
    for (const entry of this.skills.values()) {
      const { name, stage, shown, stable, rollout } = entry;
      used.add(shown).add(rollout?.candidate ?? shown);
      const serving = servingVersions(entry);
      this.serving.push(...serving);
      for (const { definition } of serving)
        for (const callee of definition.dependencies) addOnce(this.callers, callee, name);
      if (!stable || stage === 'archived') continue;
      for (const callee of [stable.definition.undo, stable.definition.fallback])
        if (callee) addOnce(this.naming, callee, name);
    }
    for (const [id, version] of this.versions) if (!version || !used.has(version)) this.versions.delete(id);
  }
}

function addOnce(callers: Map<string, string[]>, callee: string, caller: string): void {
  const known = getOrCreate<string, string[]>(callers, callee, () => []);
  if (known.at(-1) !== caller) known.push(caller);
}

function reachable(start: string, next: (name: string) => string[] | undefined): string[] {
  const found = new Set([start]);
  for (const name of found) for (const other of next(name) ?? []) found.add(other);
  return [...found].slice(1);
}
