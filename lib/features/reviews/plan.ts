import { compare } from '@/lib/core/compare';
import type { SkillContent } from '@/lib/core/definition';
import { type Digest, differingParts, digestOf } from '@/lib/core/digest';
import { newId } from '@/lib/core/ids';
import { KINDS } from '@/lib/core/kinds';
import { lint } from '@/lib/core/lint';
import { propertiesOf } from '@/lib/core/parameters';
import type { SkillVersion } from '@/lib/features/executor';
import { versionOf } from '@/lib/features/registry';
import type { Row, Transaction } from '@/lib/platform/db';
import { merge } from './merge';
import { versionNumber } from './numbering';
import type { Origin, Outline } from './schema';

/** New content for a skill, from wherever. */
export interface Incoming {
  content: SkillContent;
  ancestor: Digest | null;
  /** The folder that it came from, as it was. */
  source?: { origin: Origin; digest: Digest };
  /** The review that it revises, whose authors it still has. */
  revises?: Pick<Row.Review, 'thread' | 'authors'>;
}

/** The version that would come of it. */
export interface Plan extends Incoming {
  name: string;
  version: { id: string; number: string; isNew: boolean };
  base: (SkillVersion & { id: string }) | null;
  outline: Outline;
}

function lacksOf({ definition: { owner, kind, parameters } }: SkillContent): Outline['lacks'] {
  const takesAnything = !Object.keys(propertiesOf(parameters)).length && parameters.additionalProperties !== false;
  return [...(owner ? [] : ['owner' as const]), ...(KINDS[kind].acts && takesAnything ? ['schema' as const] : [])];
}

/** Merges each with its skill's stable version, and numbers it. What would change nothing is left out. */
export async function planVersions(db: Transaction, incoming: Incoming[]): Promise<Plan[]> {
  const rows = await db.skill.findMany({
    where: { name: { in: incoming.map(({ content }) => content.definition.name) } },
    include: { stable: true, versions: { select: { id: true, version: true, hash: true } } },
  });
  const skills = new Map(rows.map((row) => [row.name, row]));
  return incoming.flatMap((one): Plan | [] => {
    const { name, version: declared } = one.content.definition;
    const { stable, versions = [] } = skills.get(name) ?? {};
    const base = stable ? { ...versionOf(stable), id: stable.id } : null;
    const { content, conflicts, kept } = merge(one.ancestor, base, one.content);
    const taken = versions.map(({ version }) => version);
    const parts = base ? differingParts(digestOf(base), digestOf(content)) : [];
    if (base && !parts.length && (taken.includes(declared) || content.hash === base.hash)) return [];

    const comparison = compare(base, content);
    const same = versions.find(({ hash }) => hash === content.hash);
    const version = same
      ? { id: same.id, number: same.version, isNew: false }
      : { id: newId('ver'), number: versionNumber(declared, taken, base?.version, comparison), isNew: true };
    const warnings = lint(content.definition, () => true).filter(({ strong }) => strong).length;
    const { risks, breaking } = comparison;
    const outline = { parts, conflicts, kept, risks, breaking, warnings, lacks: lacksOf(content) };
    return { ...one, content, name, version, base, outline };
  });
}
