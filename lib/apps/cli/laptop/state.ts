// What `skillops sync` remembers of a folder, and how it tells its own files from a person's.

import { existsSync, lstatSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { agentSkillNameSchema } from '@/lib/control/laptops/schema';
import { sha256 } from '@/lib/domain/skill/digest';
import { CommandError } from '@/lib/util/errors';
import { tryParseJson } from '@/lib/util/json';

export const OWN_FOLDER = '.skillops';
/** These appear when a skill is used or looked at. They are no edit. */
const BY_PRODUCT = /^(__pycache__|\.DS_Store|Thumbs\.db)$/;

const copySchema = z.object({ version: z.string(), digest: z.string(), fingerprint: z.string() });
const stateSchema = z.object({
  url: z.string(),
  subject: z.string(),
  /** What was written under each name. While a skill is replaced it has two copies, and its folder holds one of them. */
  skills: z.array(z.tuple([agentSkillNameSchema, z.array(copySchema)])).transform((entries) => new Map(entries)),
});
export type WrittenCopy = z.infer<typeof copySchema>;
export type SyncState = z.infer<typeof stateSchema>;

const stateFile = (dir: string): string => path.join(dir, OWN_FOLDER, 'state.json');

export function readState(dir: string): SyncState | null {
  const file = stateFile(dir);
  if (!existsSync(file)) return null;
  const { data } = stateSchema.safeParse(tryParseJson(readFileSync(file)));
  if (!data) throw new CommandError(`${file} is damaged. Remove it, and run skillops sync with --url and --force.`);
  return data;
}

export function saveState(dir: string, state: SyncState): void {
  const file = stateFile(dir);
  writeFileSync(`${file}.new`, JSON.stringify({ ...state, skills: [...state.skills] }), { flush: true });
  renameSync(`${file}.new`, file);
}

/** A hash of a folder's names, bytes and run bits. It follows no link. Null if nothing is there. */
export function fingerprintOf(entry: string): string | null {
  const stats = lstatSync(entry, { throwIfNoEntry: false });
  if (!stats) return null;
  if (stats.isFile()) return `${sha256(readFileSync(entry))}${stats.mode & 0o100 ? 'x' : ''}`;
  if (!stats.isDirectory()) return 'other';
  const names = readdirSync(entry).filter((name) => !BY_PRODUCT.test(name));
  return sha256(JSON.stringify(names.sort().map((name) => [name, fingerprintOf(path.join(entry, name))])));
}

/** The copy that `folder` holds, if it is one that was written under this name and nobody has edited it. */
export function copyIn(folder: string, name: string, { skills }: SyncState): WrittenCopy | undefined {
  const copies = skills.get(name);
  const fingerprint = copies && fingerprintOf(folder);
  return copies?.findLast((copy) => copy.fingerprint === fingerprint);
}
