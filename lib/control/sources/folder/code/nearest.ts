import path from 'node:path';
import { packagePath } from '@/lib/platform/paths';
import { type Disk, isWithin } from '../disk';

/** The nearest file of this name, from the skill's folder up to `top`. */
export function findNearest(disk: Disk, folder: string, top: string, name: string): string | null {
  const folders = disk.ancestors(folder).filter((above) => isWithin(above, top) || above === folder);
  const candidates = folders.filter((above) => above !== packagePath()).map((above) => path.join(above, name));
  return candidates.find((file) => disk.isFile(file)) ?? null;
}
