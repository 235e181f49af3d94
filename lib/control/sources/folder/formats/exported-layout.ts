// An export is one folder for each skill, but a version may hold files from outside its skill's folder, such as a shared
// module. The export keeps those under SHARED_FOLDER, and a layout file says how to put the version together again.

import path from 'node:path';
import { z } from 'zod';
import { fileManifestSchema, handlerSchema } from '@/lib/domain/skill/definition';
import { msg } from '@/lib/util/message';
import type { Disk } from '../disk';
import { readDataFile } from '../parsing/read-data';
import { LoadError, type Reporter } from '../problems';
import type { LoadedSkill } from './loaded-skill';

export const LAYOUT_FILE = 'skillops-layout.json';
export const SHARED_FOLDER = 'assets/shared';

const filePath = fileManifestSchema.keyType;
const folderPath = filePath.or(z.literal('.'));

/** Paths start at the root of the version's files. */
const layoutSchema = z.object({
  folder: folderPath,
  handler: handlerSchema.extend({ import_roots: z.array(folderPath) }).nullable(),
  /** The files that lie outside `folder`. */
  shared: z.array(filePath),
});
export type ExportedLayout = z.infer<typeof layoutSchema>;

export function readLayout(disk: Disk, folder: string, report: Reporter): ExportedLayout | null {
  const file = path.join(folder, LAYOUT_FILE);
  if (!disk.isFile(file)) return null;
  const { data } = layoutSchema.safeParse(readDataFile(disk, { file, report, matters: () => true }).value);
  if (data) return data;
  throw new LoadError({ file }, msg('folder.bad_layout'), msg('remedy.export_again'));
}

/** Gives the files of an exported folder the paths that they had in their version. */
export function restoreLayout(skill: LoadedSkill, { folder, handler, shared }: ExportedLayout): LoadedSkill {
  const moved = new Map(shared.map((file) => [`${SHARED_FOLDER}/${file}`, file]));
  const entries = Object.entries(skill.files)
    .filter(([file]) => file !== LAYOUT_FILE)
    .map(([file, stored]) => [moved.get(file) ?? path.posix.join(folder, file), stored] as const);
  const files = Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
  const missing = [handler?.entry, handler?.packages, ...shared].find((file) => file && !Object.hasOwn(files, file));
  if (missing) {
    const place = { file: path.join(skill.root, LAYOUT_FILE) };
    throw new LoadError(place, msg('folder.layout_file_missing', { file: missing }), msg('remedy.export_again'));
  }
  return { ...skill, definition: { ...skill.definition, folder, handler }, files, isExport: true };
}
