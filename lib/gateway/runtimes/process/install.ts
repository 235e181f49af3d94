import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import path from 'node:path';
import pLimit from 'p-limit';
import type { FileManifest, ReadBlobs } from '@/lib/domain/skill/definition';
import type { SandboxSettings } from '@/lib/platform/sandbox';
import { markUsed } from './clean-up';
import { type InstallerOptions, inInstallSandbox } from './install-sandbox';
import { cacheKey } from './unpack';

const limitInstalls = pLimit(2);
const installing = new Map<string, Promise<void>>();

export interface InstallOptions {
  dataDir: string;
  readBlobs: ReadBlobs;
  sandbox?: SandboxSettings | null;
  signal?: AbortSignal;
  /** Called with the install that the version uses, whether new or cached. */
  onInstalled?(install: string): Promise<void>;
}

async function installAt(target: string, install: (dir: string) => Promise<unknown>): Promise<void> {
  await mkdir(path.dirname(target), { recursive: true, mode: 0o700 });
  // A virtual environment cannot be moved, so the folder is marked as complete by a link, and not by a rename.
  const dir = await mkdtemp(`${target}-`);
  try {
    await install(dir);
    await symlink(path.basename(dir), target);
  } catch (error) {
    await rm(dir, { recursive: true, force: true });
    // Another process may have got there first.
    if (!existsSync(target)) throw error;
  }
}

/** The folder that `install` filled for these inputs, now or earlier. A failure leaves nothing, and is tried again next time. */
export async function installOnce(
  dataDir: string,
  inputs: unknown[],
  install: (dir: string) => Promise<unknown>,
): Promise<string> {
  const target = path.resolve(dataDir, 'packages', cacheKey(...inputs));
  markUsed(target);
  if (existsSync(target)) return target;
  const done =
    installing.get(target) ?? limitInstalls(installAt, target, install).finally(() => installing.delete(target));
  installing.set(target, done);
  await done;
  return target;
}

/**
 * As `installOnce`, for a skill's packages, whose scripts run in the sandbox if there is one. Teams share an install only
 * if all its inputs are equal, and nothing can write to it afterwards.
 */
export function installForSkill(
  { dataDir, sandbox }: Pick<InstallOptions, 'dataDir' | 'sandbox'>,
  inputs: unknown[],
  install: (dir: string, options: InstallerOptions) => Promise<unknown>,
): Promise<string> {
  if (!sandbox) return installOnce(dataDir, inputs, (dir) => install(dir, {}));
  return installOnce(dataDir, ['sandbox', ...inputs], (dir) =>
    inInstallSandbox(sandbox, dir, (options) => install(dir, options)),
  );
}

/** The files at or under these paths, which are relative to `folder`. */
export function filesAt(files: FileManifest, folder: string, paths: string[]): FileManifest {
  const wanted = paths.map((name) => path.posix.join(folder, name, '/'));
  return Object.fromEntries(
    Object.entries(files).filter(([name]) => wanted.some((prefix) => prefix === './' || `${name}/`.startsWith(prefix))),
  );
}

/** Names files by their content and their place as seen from `folder`, so that two skills' copies are equal. */
export function fingerprint(files: FileManifest, folder: string): string[] {
  return Object.entries(files)
    .map(([name, { hash }]) => `${path.posix.relative(folder, name)} ${hash}`)
    .sort();
}
