import { Refusal } from '@/lib/core/errors';
import { fileContent } from '@/lib/core/file-content';
import { type Page, pageOf } from '@/lib/core/page';
import { can, type Role } from '@/lib/core/roles';
import { toolOf } from '@/lib/core/tool';
import { isOffered } from '@/lib/features/executor';
import type { Problem } from '@/lib/features/loader/schema';
import type { Database } from '@/lib/platform/db';
import { type Catalogue, type CatalogueEntry, versionOf } from './catalogue';
import type { FileContent, SkillDetail, SkillSummary } from './schema';

function summaryOf(catalogue: Catalogue, entry: CatalogueEntry, role: Role): SkillSummary {
  const { name, enabled, stage, stable } = entry;
  const { kind, summary, description, tags, group, owner, read_only, dependencies, handler } = entry.shown.definition;
  const pending = can(role, 'read') ? entry.pending : null;
  return {
    name,
    enabled,
    stage,
    version: stable?.version ?? null,
    description,
    rollout: null,
    kind,
    summary,
    tags,
    group,
    owner,
    read_only,
    runtime: handler?.runtime ?? null,
    dependencies,
    dependents: can(role, 'read') ? catalogue.dependentsOf(name) : [],
    pending: pending && { review_id: pending.reviewId, version: pending.content.version, status: pending.status },
  };
}

function findEntry(catalogue: Catalogue, name: string, role: Role): CatalogueEntry {
  const entry = catalogue.skills.get(name);
  if (entry && (can(role, 'read') || (entry.stable && entry.stage !== 'shadow'))) return entry;
  throw new Refusal('not_found', `There is no skill named ${name}.`);
}

function graphOf(catalogue: Catalogue, name: string): SkillDetail['graph'] {
  const names = new Set([...catalogue.dependentsOf(name), name, ...catalogue.dependenciesOf(name)]);
  const calledBy = (from: string): string[] => catalogue.skills.get(from)?.shown.definition.dependencies ?? [];
  return {
    nodes: [...names].map((name) => ({ name, enabled: catalogue.skills.get(name)?.enabled ?? false })),
    edges: [...names].flatMap((from) =>
      calledBy(from)
        .filter((to) => names.has(to))
        .map((to) => ({ from, to })),
    ),
  };
}

export function listSkills(
  catalogue: Catalogue,
  role: Role,
  { cursor = '', limit }: { cursor?: string; limit: number },
): Page<SkillSummary> {
  const entries = [...catalogue.skills.values()].filter(
    (entry) => entry.name > cursor && (can(role, 'read') || isOffered(entry)),
  );
  return pageOf(
    entries.slice(0, limit + 1).map((entry) => summaryOf(catalogue, entry, role)),
    limit,
    (skill) => skill.name,
  );
}

export function getSkill(catalogue: Catalogue, role: Role, name: string): SkillDetail {
  const entry = findEntry(catalogue, name, role);
  const { definition, files, hash } = entry.shown;
  const tool = toolOf(definition);
  const offer = { ...summaryOf(catalogue, entry, role), parameters: tool.parameters, tool, hash };
  if (!can(role, 'read')) return { ...offer, definition: null, files: [], graph: { nodes: [], edges: [] } };
  return {
    ...offer,
    definition,
    files: Object.entries(files).map(([path, { size }]) => ({ path, size })),
    graph: graphOf(catalogue, name),
  };
}

export async function getSkillFile(
  db: Database,
  catalogue: Catalogue,
  { name, path, version }: { name: string; path: string; version?: string },
): Promise<FileContent> {
  const row = version ? await db.version.findFirst({ where: { skillName: name, version } }) : null;
  const content = version ? row && versionOf(row) : catalogue.skills.get(name)?.shown;
  const file = content && Object.hasOwn(content.files, path) ? content.files[path] : undefined;
  if (!file) throw new Refusal('not_found', `That version of ${name} has no file ${path}.`);
  const { bytes } = await db.blob.findUniqueOrThrow({ where: { hash: file.hash } });
  return { path, size: file.size, ...fileContent(bytes) };
}

export async function listProblems(db: Database): Promise<Problem[]> {
  return (await db.install.findFirstOrThrow({ select: { problems: true } })).problems as Problem[];
}
