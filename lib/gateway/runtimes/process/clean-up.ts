// Removes from the data folder the versions and packages that nothing needs. An entry's time says when it was last used.
import { randomUUID } from 'node:crypto';
import { lstatSync, lutimesSync, renameSync } from 'node:fs';
import { lutimes, readdir, readlink, rm } from 'node:fs/promises';
import path from 'node:path';
import { withFailureNoted } from '@/lib/platform/failures';
import { succeeds } from '@/lib/util/async';
import { DAY_MS } from '@/lib/util/time';
import { linkAtomically } from './unpack';

/** Long enough for a rollback, and for a command that shares the data folder with the server. */
const UNUSED_MS = DAY_MS;
/** In an unpacked version, a link to the install that it runs on. */
const PACKAGES_LINK = '.packages-in-use';

/** Installs that this process runs its own programs on. */
const pinned = new Set<string>();

function ignoreMissing(error: unknown): void {
  if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
}

/** Call it before looking whether the entry is there. It is then either kept or already gone. */
export function markUsed(entry: string): void {
  try {
    lutimesSync(entry, new Date(), new Date());
  } catch {
    // It is not there yet, or it is another user's, which this process could not remove either.
  }
}

export function pinInstall(install: string): void {
  pinned.add(path.basename(install));
}

/** Marks these versions and the pinned installs, for another process that cleans the same data folder. */
export async function markInUse(dataDir: string, hashes: string[]): Promise<void> {
  const entries = [...hashes.map((hash) => ['versions', hash]), ...[...pinned].map((name) => ['packages', name])];
  for (const entry of entries) await succeeds(lutimes(path.join(dataDir, ...entry), new Date(), new Date()));
}

/** Keeps an install for as long as this unpacked version is kept. */
export const keepInstallFor = (root: string, install: string): Promise<void> =>
  linkAtomically(install, path.join(root, PACKAGES_LINK));

function isUnused(entry: string): boolean {
  const stats = lstatSync(entry, { throwIfNoEntry: false });
  return stats !== undefined && !stats.isFile() && Date.now() - stats.mtimeMs >= UNUSED_MS;
}

async function removeIfUnused(entry: string): Promise<void> {
  if (!isUnused(entry)) return;
  // The rename removes the entry at once for every caller. If the deletion is interrupted, the next run finishes it.
  const trash = path.join(path.dirname(entry), `.removed-${randomUUID()}`);
  try {
    renameSync(entry, trash);
    // Another process may have marked it between the check and the rename.
    if (!isUnused(trash)) return renameSync(trash, entry);
  } catch (error) {
    // Another process has removed it first, or has made it anew.
    if (!/^(ENOENT|ENOTEMPTY|EEXIST)$/.test(Object(error).code)) throw error;
  }
  await rm(trash, { recursive: true, force: true, maxRetries: 3 });
}

async function entriesOf(folder: string): Promise<string[]> {
  return ((await readdir(folder).catch(ignoreMissing)) ?? []).map((name) => path.join(folder, name));
}

/** The names that these links lead to. An entry that is no link leads nowhere. */
async function targetsOf(links: string[]): Promise<Set<string>> {
  const targets = await Promise.all(links.map((link) => readlink(link).catch(() => '')));
  return new Set(targets.map((target) => path.basename(target)));
}

/** If one entry cannot be removed, the others still are. */
async function removeAll(entries: string[], isNeeded: (name: string) => boolean): Promise<void> {
  const errors: unknown[] = [];
  for (const entry of entries) {
    if (isNeeded(path.basename(entry))) markUsed(entry);
    else await removeIfUnused(entry).catch((error) => errors.push(error));
  }
  if (errors.length) throw errors[0];
}

async function cleanPackages(packages: string, versions: string): Promise<void> {
  const inUse = await targetsOf((await entriesOf(versions)).map((root) => path.join(root, PACKAGES_LINK)));
  // A finished install is a link and the folder behind it. A folder with no link was replaced, or never finished.
  const entries = await entriesOf(packages);
  const links = entries.filter((entry) => lstatSync(entry, { throwIfNoEntry: false })?.isSymbolicLink());
  const unusedLinks = links.filter((link) => !inUse.has(path.basename(link)));
  await removeAll(unusedLinks, (name) => pinned.has(name));
  const linked = await targetsOf(links);
  const unlinked = entries.filter((entry) => !links.includes(entry) && !linked.has(path.basename(entry)));
  await removeAll(unlinked, () => false);
}

/** `isNeeded` is asked about each version's hash. Failures are noted, so it never rejects. */
export async function cleanDataFolder(dataDir: string, isNeeded: (hash: string) => boolean): Promise<void> {
  const [versions, packages] = [path.join(dataDir, 'versions'), path.join(dataDir, 'packages')];
  await succeeds(withFailureNoted('clean_up', async () => removeAll(await entriesOf(versions), isNeeded), 'versions'));
  await succeeds(withFailureNoted('clean_up', () => cleanPackages(packages, versions), 'packages'));
}
