import { hash } from 'node:crypto';
import { type Definition, EDITABLE, type EditableField, type FileManifest, type SkillContent } from './definition';
import { codeFiles, isBlank } from './parts';

export const sha256 = (content: string | Uint8Array): string => hash('sha256', content);

export function contentOf(definition: Definition, files: FileManifest): SkillContent {
  return { hash: sha256(JSON.stringify([definition, files])), definition, files };
}

/** What is merged as one: a field, or all of the code, since files from two versions were never tested together. */
export type Part = EditableField | 'code';
export const PARTS: Part[] = [...EDITABLE, 'code'];

/** A short hash of each part. Blank parts are left out, so a stored digest stays right when a field is added. */
export type Digest = Partial<Record<Part, string>>;

export function digestOf({ definition, files }: Omit<SkillContent, 'hash'>): Digest {
  const code = [definition.kind, definition.folder, definition.handler, codeFiles({ definition, files })];
  const values = PARTS.map((part) => [part, part === 'code' ? code : definition[part]] as const);
  return Object.fromEntries(
    values
      .filter(([, value]) => !isBlank(value))
      .map(([part, value]) => [part, sha256(JSON.stringify(value)).slice(0, 16)]),
  );
}

export function differingParts(a: Digest, b: Digest): Part[] {
  return PARTS.filter((part) => a[part] !== b[part]);
}
