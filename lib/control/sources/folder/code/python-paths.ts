import path from 'node:path';
import type { Disk } from '../disk';

export interface ResolvedModule {
  /** The files that run, in order: each package's `__init__.py`, then the module. */
  files: string[];
  /** The package that the name ends in, if it is one. */
  folder: string | null;
  complete: boolean;
}

export const initOf = (folder: string) => path.join(folder, '__init__.py');

/** Follows Python's own order: a package, then a module, then a bare folder as a namespace. */
export function resolveModule(disk: Disk, from: string, parts: string[]): ResolvedModule {
  const files: string[] = [];
  let folder = from;
  for (const part of parts) {
    const next = path.join(folder, part);
    if (disk.isFolder(next) && disk.isFile(initOf(next))) files.push(initOf(next));
    else if (disk.isFile(`${next}.py`)) return { files: [...files, `${next}.py`], folder: null, complete: true };
    else if (!disk.isFolder(next)) {
      const compiled = disk
        .withStem(folder, part)
        .filter(({ name }) => name.startsWith(`${part}.`) && name.endsWith('.so'));
      return { files: [...files, ...compiled.map((file) => file.path)], folder: null, complete: compiled.length > 0 };
    }
    folder = next;
  }
  return { files, folder, complete: true };
}

/** The files behind `from package import names`, where a name may be a module or anything in `__init__.py`. */
export function submodules(disk: Disk, folder: string, names: string[]): string[] {
  const all = () => disk.list(folder).map(({ name }) => name.replace(/\.py$/, ''));
  const wanted = names.includes('*') ? all().filter((name) => !/^test_|_test$|^conftest$/.test(name)) : names;
  return wanted.flatMap((name) => resolveModule(disk, folder, [name]).files);
}

/** The name under which `file` is imported from `root`, or null if a folder's name has a dot in it. */
export function dottedName(root: string, file: string): string | null {
  const parts = path
    .relative(root, file)
    .replace(/(\/__init__)?\.py$/, '')
    .split(path.sep);
  return parts.some((part) => part.includes('.')) ? null : parts.join('.');
}
