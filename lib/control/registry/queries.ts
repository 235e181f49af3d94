import type { Problem } from '@/lib/control/sources/folder/schema';
import type { Actor } from '@/lib/domain/access/actor';
import { authorize, visibleTo } from '@/lib/domain/access/authorize';
import { withoutCredentials } from '@/lib/domain/skill/credentials';
import { parametersOf } from '@/lib/domain/skill/parameters';
import { isOffered, versionFor } from '@/lib/domain/skill/resolve';
import { toolOf } from '@/lib/domain/skill/tool';
import { formerToolName } from '@/lib/domain/skill/tool-name';
import type { SkillVersion } from '@/lib/domain/skill/version';
import type { Catalogue, CatalogueEntry } from '@/lib/gateway';
import { Refusal } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { type Page, type PageQuery, pageOf, singlePage } from '@/lib/util/pagination';
import { withRestoredMessages } from '@/lib/util/stored-messages';
import type { RegistryContext } from './context';
import type { SkillDetail, SkillSummary } from './schema';
import { readableContent } from './versions';

function summaryOf(catalogue: Catalogue, entry: CatalogueEntry, actor: Actor, subject?: string): SkillSummary {
  const { name, enabled, stage, rollout } = entry;
  const served = versionFor(entry, subject);
  const { kind, summary, description, tags, group, owner, read_only, internal, dependencies, handler } = (
    served ?? entry.shown
  ).definition;
  return {
    name,
    enabled,
    stage,
    team: entry.team ?? null,
    shared_with: entry.sharedWith ?? [],
    version: served?.version ?? null,
    description,
    rollout: rollout && { id: rollout.id, version: rollout.candidate.version, percent: rollout.percent },
    kind,
    summary,
    tags,
    group,
    owner,
    read_only,
    internal,
    runtime: handler?.runtime ?? null,
    dependencies,
    dependents: authorize(actor, 'read') ? catalogue.dependentsOf(name) : [],
    pending: authorize(actor, 'read') ? entry.pending : null,
    folder_gone: entry.folderGone,
    missing_server: entry.missingServer,
  };
}

function findEntry(catalogue: Catalogue, name: string, actor: Actor, subject?: string): CatalogueEntry {
  const entry = visibleTo(actor, catalogue.skills).get(name);
  if (
    entry &&
    (authorize(actor, 'read') || (versionFor(entry, subject) && ['live', 'deprecated'].includes(entry.stage)))
  )
    return entry;
  throw new Refusal('not_found', msg('skill.not_found', { name }));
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
  { catalogue, actor }: RegistryContext,
  { cursor = '', limit, subject, archived }: PageQuery & { subject?: string; archived?: boolean },
): Page<SkillSummary> {
  const isListed = (entry: CatalogueEntry): boolean =>
    authorize(actor, 'read') && subject === undefined
      ? (entry.stage === 'archived') === Boolean(archived)
      : isOffered(entry, subject);
  const entries = [...visibleTo(actor, catalogue.skills).values()].filter(
    (entry) => entry.name > cursor && isListed(entry),
  );
  const summaries = entries.slice(0, limit + 1).map((entry) => summaryOf(catalogue, entry, actor, subject));
  return pageOf(summaries, limit, ({ name }) => name);
}

export function getSkill(
  context: RegistryContext & { settings: { toolExamples: boolean } },
  { name, subject }: { name: string; subject?: string },
): SkillDetail {
  const { catalogue, actor, settings } = context;
  const entry = findEntry(catalogue, name, actor, subject);
  const { definition, files, hash } = readableContent(context, versionFor(entry, subject) ?? entry.shown);
  const tool = { ...toolOf(definition, settings.toolExamples), name: catalogue.toolNameOf(definition.name) };
  const offer = { ...summaryOf(catalogue, entry, actor, subject), parameters: parametersOf(definition), tool, hash };
  if (!authorize(actor, 'read')) return { ...offer, definition: null, files: [], graph: { nodes: [], edges: [] } };
  return {
    ...offer,
    definition: withoutCredentials(definition),
    files: Object.entries(files).map(([path, { size }]) => ({ path, size })),
    graph: graphOf(catalogue, name),
  };
}

/** The versions that an agent is offered: the stable ones, or the ones that rollouts assign to `subject`. */
export function offeredVersions(catalogue: Catalogue, actor: Actor, subject?: string): SkillVersion[] {
  return [...visibleTo(actor, catalogue.skills).values()].flatMap(
    (entry) => (isOffered(entry, subject) && versionFor(entry, subject)) || [],
  );
}

/** The names and aliases that must not run. A skill that awaits its first release is not among them. */
export function getSwitches({ catalogue, actor, revisions }: RegistryContext): {
  disabled: string[];
  revision: number;
} {
  const off = [...visibleTo(actor, catalogue.skills).values()].filter(
    ({ enabled, stable, rollout }) => !enabled && (stable ?? rollout),
  );
  const namesOf = ({ name }: (typeof off)[number]): string[] =>
    [name, catalogue.toolNameOf(name), formerToolName(name)].filter((one) => catalogue.resolveAlias(one) === name);
  return { disabled: [...new Set(off.flatMap(namesOf))], revision: revisions.seen };
}

export async function listProblems({ db }: RegistryContext): Promise<Page<Problem>> {
  const { problems } = await db.install.findFirstOrThrow({ select: { problems: true } });
  return singlePage((problems as JsonObject[]).map(withRestoredMessages) as Problem[]);
}
