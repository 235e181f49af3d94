import { randomUUID } from 'node:crypto';
import { mkdir, rename, symlink, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { FileManifest } from '@/lib/core/definition';
import { messageOf } from '@/lib/core/errors';
import { filesAt, fingerprint, type InstallOptions, installOnce } from './install';
import { runTool } from './tool';
import { readText, unpack } from './unpack';

const LOCKS = ['package-lock.json', 'npm-shrinkwrap.json'];

/** Installs what a `package.json` of the version asks for, and gives the `node_modules`; null if it asks for nothing. */
export async function nodeModulesFor(
  files: FileManifest,
  manifest: string,
  { dataDir, readBlobs, signal }: InstallOptions,
): Promise<string | null> {
  const failure = `The packages in ${manifest} could not be installed`;
  const { dependencies, optionalDependencies, peerDependencies, devDependencies, overrides } = await readText(
    files,
    manifest,
    readBlobs,
  )
    .then(JSON.parse)
    .catch((error) => {
      throw new Error(`${failure}: ${messageOf(error)}`);
    });
  const ranges = Object.values({ ...peerDependencies, ...optionalDependencies, ...dependencies });
  if (ranges.length === 0) return null;

  const folder = path.posix.dirname(manifest);
  const local = ranges.flatMap((range) => String(range).match(/^file:(.+)/)?.[1] ?? []);
  const inputs = filesAt(files, folder, [...LOCKS, '.npmrc', ...local]);
  const locked = LOCKS.some((name) => path.posix.join(folder, name) in files);
  // The skill's name and scripts are left out: they would stop two skills from sharing, and need the skill's sources.
  const wanted = {
    dependencies,
    optionalDependencies,
    peerDependencies,
    overrides,
    ...(locked && { devDependencies }),
  };
  const key = ['npm', process.versions.modules, wanted, fingerprint(inputs, folder)];
  const installed = await installOnce(dataDir, key, async (dir) => {
    const cwd = path.join(dir, 'source', folder);
    await unpack(inputs, path.join(dir, 'source'), readBlobs);
    await mkdir(cwd, { recursive: true });
    await writeFile(path.join(cwd, 'package.json'), JSON.stringify(wanted));
    const flags = ['--prefix', cwd, '--omit=dev', '--no-audit', '--no-fund', '--loglevel=error'];
    await runTool(['npm', locked ? 'ci' : 'install', ...flags], { failure, cwd, signal });
    await symlink(path.join('source', folder, 'node_modules'), path.join(dir, 'node_modules'));
  });
  return path.join(installed, 'node_modules');
}

/** Makes installed packages visible from a folder of an unpacked version. */
export async function linkNodeModules(nodeModules: string, folder: string): Promise<void> {
  const draft = path.join(folder, `.${randomUUID()}`);
  await symlink(nodeModules, draft);
  await rename(draft, path.join(folder, 'node_modules'));
}
