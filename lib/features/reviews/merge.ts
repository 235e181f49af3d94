import type { SkillContent } from '@/lib/core/definition';
import { contentOf, type Digest, differingParts, digestOf, type Part } from '@/lib/core/digest';

export interface Merged {
  content: SkillContent;
  conflicts: Part[];
  kept: Part[];
}

/**
 * Lays what `incoming` changed since `ancestor` over the stable version. Where both changed a part, incoming wins and
 * the part is a conflict. With no ancestor, nothing shows that stable has changes of its own.
 */
export function merge(ancestor: Digest | null, stable: SkillContent | null, incoming: SkillContent): Merged {
  if (!stable || !ancestor) return { content: incoming, conflicts: [], kept: [] };
  const [ours, theirs] = [digestOf(stable), digestOf(incoming)];
  const differing = differingParts(ours, theirs);
  const kept = differing.filter((part) => theirs[part] === ancestor[part]);
  const conflicts = differing.filter((part) => theirs[part] !== ancestor[part] && ours[part] !== ancestor[part]);

  const definition = { ...incoming.definition };
  for (const part of kept) {
    const fields = part === 'code' ? (['kind', 'folder', 'handler'] as const) : [part];
    for (const field of fields) Object.assign(definition, { [field]: stable.definition[field] });
  }
  return { content: contentOf(definition, (kept.includes('code') ? stable : incoming).files), conflicts, kept };
}
