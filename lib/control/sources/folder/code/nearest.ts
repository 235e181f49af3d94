import path from 'node:path';
import { packagePath } from '@/lib/platform/paths';
import { type Disk, isWithin } from '../disk';

/** The nearest file of this name, from the skill's folder up to `top`. */
export function findNearest(
  disk: Disk,
  folder: string,
  top: string,
  name: string,
  { anyCase = false } = {},
): string | null {
  const folders = disk.ancestors(folder).filter((above) => isWithin(above, top) || above === folder);
  for (const above of folders.filter((one) => one !== packagePath())) {
    const entry = anyCase ? disk.inAnyCase(above, name) : disk.entry(path.join(above, name));
    if (entry?.kind === 'file') return entry.path;
  }
  return null;
}
