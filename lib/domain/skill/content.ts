import type { FileManifest, SkillContent } from './definition';

const DEFINING = /^(skill\.(md|json|ya?ml)|schema\.(json|ya?ml))$/i;

export function isBlank(value: unknown): boolean {
  return Array.isArray(value)
    ? value.length === 0
    : value === null || value === undefined || value === '' || value === false;
}

export const isSameJson = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/** A version's files without those that its definition was read from, since the fields already hold their content. */
export function codeFiles({ definition: { folder }, files }: Omit<SkillContent, 'hash'>): FileManifest {
  const prefix = folder === '.' ? '' : `${folder}/`;
  const defines = (path: string): boolean => path.startsWith(prefix) && DEFINING.test(path.slice(prefix.length));
  return Object.fromEntries(Object.entries(files).filter(([path]) => !defines(path)));
}

/** The rest of an instruction skill's files. Laptops get these too, with the keys and comments that no field holds. */
export function deliveredDefinitionFiles(content: Omit<SkillContent, 'hash'>): FileManifest {
  if (content.definition.kind !== 'instructions') return {};
  const code = codeFiles(content);
  return Object.fromEntries(Object.entries(content.files).filter(([path]) => !Object.hasOwn(code, path)));
}
