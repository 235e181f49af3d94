import path from 'node:path';
import { isObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { type Disk, isWithin } from '../disk';
import { LoadError } from '../problems';
import { storeMentioned } from './mentioned-files';
import { findNearest } from './nearest';
import type { VersionFiles } from './version-files';

const INCLUDE = /^\s*(?:-[rc]\s*|--(?:requirement|constraint)[\s=]+)(\S+)/;
const LOCAL_PACKAGE = /(?:^|\s)(?:file:)?(\.{1,2}\/[^\s[;]+|[\w./-]+\.(?:whl|tar\.gz))/;

/** Stores the nearest requirements.txt, with the lists and local packages that it names. */
export function storeRequirements(disk: Disk, files: VersionFiles): string | null {
  const first = findNearest(disk, files.folder, disk.parent, 'requirements.txt', { anyCase: true });
  const lists = new Set(first ? [first] : []);
  for (const list of lists) {
    files.add(list);
    for (const [index, text] of disk.text(list).split('\n').entries()) {
      const line = index + 1;
      const local = LOCAL_PACKAGE.exec(text.replace(/#.*/, ''))?.[1];
      const included = INCLUDE.exec(text)?.[1];
      if (included && !included.includes('://')) {
        const file = path.resolve(path.dirname(list), included);
        if (!disk.isFile(file) || !isWithin(file, disk.parent)) {
          const message = msg('code.requirements_missing', { file: included });
          throw new LoadError({ file: list, line }, message, msg('remedy.fix_path'));
        }
        lists.add(file);
      } else if (local) storeMentioned(disk, files, list, { path: `<here>/../${local}`, line, is_path: true });
    }
  }
  return first;
}

/** Stores the nearest package.json with its lock file and local packages, and returns the names that it installs. */
export function storePackageJson(disk: Disk, files: VersionFiles): { file: string | null; installs: string[] } {
  const file = findNearest(disk, files.folder, disk.skillsDir, 'package.json');
  if (!file) return { file, installs: [] };
  files.add(file);
  for (const name of ['package-lock.json', 'npm-shrinkwrap.json'])
    for (const lock of disk.withStem(path.dirname(file), name))
      if (lock.kind === 'file' && lock.name.toLowerCase() === name) files.add(lock.path);

  const text = disk.text(file);
  let manifest: unknown;
  try {
    manifest = JSON.parse(text);
  } catch {
    // Reported below.
  }
  if (!isObject(manifest)) throw new LoadError({ file }, msg('syntax.bad_package_json'), msg('remedy.check_with_npm'));
  const groups = [manifest.dependencies, manifest.optionalDependencies, manifest.peerDependencies];
  const wanted = groups.filter(isObject).flatMap((group) => Object.entries(group));
  for (const [, range] of wanted) {
    const local = /^file:(.+)/.exec(String(range))?.[1];
    if (local) storeMentioned(disk, files, file, { path: `<here>/../${local}`, line: 1, is_path: true });
  }
  return { file, installs: wanted.map(([name]) => name) };
}
