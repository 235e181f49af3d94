import { hash } from 'node:crypto';
import { codeFiles, deliveredDefinitionFiles, isBlank } from './content';
import { type Definition, EDITABLE, type EditableField, type FileManifest, type SkillContent } from './definition';
import { LEARNT_FIELDS, type LearntField } from './learnt';

export const sha256 = (content: string | Uint8Array): string => hash('sha256', content);

export function contentOf(definition: Definition, files: FileManifest): SkillContent {
  return { hash: sha256(JSON.stringify([definition, files])), definition, files };
}

/** The unit of merging: one field, or all of the code, since files from two versions were never tested together. */
export type Part = EditableField | LearntField | 'code';
export const PARTS: Part[] = [...EDITABLE, ...LEARNT_FIELDS, 'code'];

/**
 * The fields that are merged item by item. A flow's steps are not, since each depends on those before it, and learnt
 * examples are not, since they are chosen together.
 */
const LISTS = [
  'tags',
  'triggers',
  'non_triggers',
  'side_effects',
  'preconditions',
  'success_criteria',
  'dependencies',
  'secrets',
] as const satisfies Part[];
type ListField = (typeof LISTS)[number];

export const isListField = (part: Part): part is ListField => LISTS.some((list) => list === part);

/**
 * A short hash of each part, and the items of each list. Blank parts are left out, so a stored digest stays right when
 * a field is added. Format 1 stored no `items`. `page` stands for an instruction skill's SKILL.md and other defining
 * files. It is no part, since it also changes with each field, and older digests lack it.
 */
export type Digest = Partial<Record<Part | 'page', string>> & { items?: Partial<Record<ListField, string[]>> };

const shortHashOf = (value: unknown): string => sha256(JSON.stringify(value)).slice(0, 16);

export function digestOf({ definition, files }: Omit<SkillContent, 'hash'>): Digest {
  const code = [definition.kind, definition.folder, definition.handler, codeFiles({ definition, files })];
  const values = PARTS.map((part) => [part, part === 'code' ? code : definition[part]] as const).filter(
    ([, value]) => !isBlank(value),
  );
  const page = Object.entries(deliveredDefinitionFiles({ definition, files }));
  return {
    ...Object.fromEntries(values.map(([part, value]) => [part, shortHashOf(value)])),
    ...(page.length > 0 && { page: shortHashOf(page) }),
    items: Object.fromEntries(values.filter(([part]) => isListField(part))),
  };
}

/** A list's items; undefined if the digest was stored without them. */
export const listItemsOf = (digest: Digest, list: ListField): string[] | undefined =>
  digest[list] ? digest.items?.[list] : [];

export function differingParts(a: Digest, b: Digest): Part[] {
  return PARTS.filter((part) => a[part] !== b[part]);
}
