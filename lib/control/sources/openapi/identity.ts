// Which earlier import a document continues, and what each of its operations is called.

import { toolName } from '@/lib/domain/skill/tool-name';
import { groupBy } from '@/lib/util/collections';
import { type DocumentOperation, skillNameOf } from './operations';
import type { ImportedOperation, OpenApiOptions, RememberedOptions } from './schema';

export type ImportedSkill = Omit<ImportedOperation, 'wording' | 'options'> & RememberedOptions & { skill: string };

export const routeOf = ({ method, path }: DocumentOperation): string => `${method} ${path}`;

/** A title may change. It is then the same API if most of what was imported still has its id and its address. */
export function apiNameOf(
  title: string,
  operations: DocumentOperation[],
  imported: ImportedSkill[],
  { api_name, base_url }: OpenApiOptions,
): string {
  const apis = groupBy(imported, ({ api }) => api);
  if (api_name || apis.has(title)) return api_name ?? title;
  const byId = new Map(operations.map((one) => [one.id, one]));
  const isSame = (earlier: ImportedSkill): boolean => {
    const now = byId.get(earlier.id);
    if (!now || routeOf(now) !== earlier.route) return false;
    return base_url ? base_url === earlier.base_url : now.server !== null && now.server === earlier.server;
  };
  return [...apis].find(([, skills]) => skills.filter(isSame).length > skills.length / 2)?.[0] ?? title;
}

/** An operation is known by its id, or if the document has renamed it, by its method and path. */
export function matchImported(
  operations: DocumentOperation[],
  imported: ImportedSkill[],
): Map<DocumentOperation, ImportedSkill> {
  const ids = new Set(operations.map(({ id }) => id));
  const byId = new Map(imported.map((one) => [one.id, one]));
  const byRoute = new Map(imported.filter(({ id }) => !ids.has(id)).map((one) => [one.route, one]));
  return new Map(
    operations.flatMap((operation) => {
      const earlier = byId.get(operation.id) ?? byRoute.get(routeOf(operation));
      return earlier ? [[operation, earlier]] : [];
    }),
  );
}

/** Returns a function that names new skills. None gets a name, or a tool name, that is taken. */
export function createNamer(api: string, takenNames: string[]): (id: string) => string {
  const taken = new Set(takenNames);
  const prefix = skillNameOf(api).toLowerCase().slice(0, 30);
  return (id) => {
    let name = skillNameOf(id);
    for (let count = 1; taken.has(name) || taken.has(toolName(name)); count++)
      name = skillNameOf(`${prefix}_${id}${count > 1 ? `_${count}` : ''}`);
    taken.add(name);
    return name;
  };
}
