import type { Owned } from '@/lib/domain/access/team';
import { missingServerOf } from '@/lib/domain/skill/mcp-server';
import { ToolNames } from '@/lib/domain/skill/tool-name';
import { type SkillState, type SkillVersion, stageSchema } from '@/lib/domain/skill/version';
import type { Database, Prisma } from '@/lib/platform/db';
import { declareSecrets } from '@/lib/platform/secrets';
import { chunksOf } from '@/lib/util/collections';
import { versionOf } from './versions';

/** The proposals whose version may yet be released. */
export const PENDING_PROPOSALS = {
  state: 'pending',
  review: { verdict: { in: ['open', 'approved'] } },
} satisfies Prisma.ProposalWhereInput;
const VERSIONS_PER_QUERY = 200;

export interface CatalogueEntry extends SkillState {
  /** The latest of its pending proposals. */
  pending: { review_id: string; version: string; status: 'open' | 'approved' } | null;
  /** The version that describes the skill: stable, or else the candidate, the latest proposal or the last one rolled out. */
  shown: SkillVersion;
  folderGone: boolean;
  createdAt: Date;
  missingServer: string | null;
}

/** Every skill, in memory and in order of name, so that a call waits on no query. */
export class Catalogue {
  skills: ReadonlyMap<string, CatalogueEntry> = new Map();
  /** The names of the install's teams. */
  teams: string[] = [];
  /** The owner of each MCP server. */
  servers: ReadonlyMap<string, Owned> = new Map();
  private toolNames = new ToolNames([]);
  private versions = new Map<string, SkillVersion>();
  private callers = new Map<string, string[]>();
  private readonly announced = new WeakSet<SkillVersion>();

  /** `onServing` is called once for each version, when it starts to take calls. */
  constructor(
    private readonly db: Database,
    private readonly onServing: (version: SkillVersion) => void,
  ) {}

  async reload(): Promise<void> {
    const { db } = this;
    // One snapshot: between two, a promotion could leave a new skill with neither a stable version nor a rollout.
    const [rows, rollouts, proposals, gone, servers, teams] = await db.$transaction(
      [
        db.skill.findMany({ omit: { earlier: true } }),
        db.rollout.findMany({
          where: { OR: [{ status: 'running' }, { version: { skill: { stableId: null } } }] },
          omit: { tally: true },
          orderBy: { startedAt: 'asc' },
        }),
        db.proposal.findMany({
          where: PENDING_PROPOSALS,
          select: {
            skillName: true,
            review: { select: { id: true, verdict: true } },
            version: { select: { id: true, version: true } },
          },
          orderBy: { review: { createdAt: 'asc' } },
        }),
        db.source.findMany({ where: { gone: true }, select: { skillName: true } }),
        db.upstream.findMany({ select: { name: true, team: true } }),
        db.team.findMany({ select: { name: true }, orderBy: { name: 'asc' } }),
      ],
      { isolationLevel: 'RepeatableRead' },
    );
    const lastTried = new Map(rollouts.map(({ skillName, versionId }) => [skillName, versionId]));
    const rolloutOf = new Map(rollouts.filter(({ status }) => status === 'running').map((one) => [one.skillName, one]));
    const proposalOf = new Map(proposals.map((proposal) => [proposal.skillName, proposal]));
    const goneNames = new Set(gone.map(({ skillName }) => skillName));
    const shownId = ({ name, stableId }: (typeof rows)[number]): string | undefined =>
      stableId ?? rolloutOf.get(name)?.versionId ?? proposalOf.get(name)?.version.id ?? lastTried.get(name);
    const versions = await this.load([
      ...rows.flatMap((row) => shownId(row) ?? []),
      ...rollouts.map(({ versionId }) => versionId),
    ]);

    const skills = new Map<string, CatalogueEntry>();
    const callers = new Map<string, string[]>();
    for (const row of rows.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const { name, enabled, resets, team, sharedWith } = row;
      const shown = versions.get(shownId(row) ?? '');
      // A new skill whose only review was rejected has nothing to show.
      if (!shown) continue;
      const [running, proposal] = [rolloutOf.get(name), proposalOf.get(name)];
      const candidate = running && versions.get(running.versionId);
      const missingServer = missingServerOf(shown.definition, servers);
      const entry: CatalogueEntry = {
        name,
        // Without its MCP server every call would fail, so it counts as off until the server is added.
        enabled: enabled && missingServer === null,
        missingServer,
        resets,
        team,
        sharedWith,
        shown,
        // A stage that only a newer server knows keeps the skill away from agents.
        stage: stageSchema.catch('shadow').parse(row.stage),
        stable: row.stableId ? shown : null,
        rollout: candidate ? { id: running.id, salt: running.salt, percent: running.percent, candidate } : null,
        pending: proposal
          ? {
              review_id: proposal.review.id,
              version: proposal.version.version,
              status: proposal.review.verdict as 'open' | 'approved',
            }
          : null,
        folderGone: goneNames.has(name),
        createdAt: row.createdAt,
      };
      skills.set(name, entry);
      const serving = entry.stage === 'archived' ? [] : [entry.stable, candidate].flatMap((version) => version ?? []);
      for (const callee of new Set(serving.flatMap(({ definition }) => definition.dependencies)))
        callers.set(callee, [...(callers.get(callee) ?? []), name]);
      for (const version of serving.filter((version) => enabled && !this.announced.has(version))) {
        this.announced.add(version);
        this.onServing(version);
      }
    }
    this.skills = skills;
    this.servers = new Map(servers.map(({ name, team }) => [name, { team }]));
    this.teams = teams.map(({ name }) => name);
    this.toolNames = new ToolNames(
      rows
        .filter(({ name }) => skills.has(name))
        .map((row) => ({ ...row, isReleased: row.stableId !== null || rolloutOf.has(row.name) })),
    );
    this.versions = versions;
    this.callers = callers;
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
    const naming = [...this.skills.values()].filter(
      ({ stable, stage }) =>
        stage !== 'archived' && [stable?.definition.undo, stable?.definition.fallback].includes(name),
    );
    return [...new Set([...(this.callers.get(name) ?? []), ...naming.map((skill) => skill.name)])];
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
    for (const some of chunksOf(missing, VERSIONS_PER_QUERY)) {
      const rows = await this.db.version.findMany({ where: { id: { in: some } } });
      for (const row of rows) versions.set(row.id, versionOf(row));
    }
    declareSecrets([...versions.values()].flatMap(({ definition }) => definition.secrets));
    return versions;
  }
}

function reachable(start: string, next: (name: string) => string[] | undefined): string[] {
  const found = new Set([start]);
  for (const name of found) for (const other of next(name) ?? []) found.add(other);
  return [...found].slice(1);
}
