import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { FileManifest } from '@/lib/domain/skill/definition';
import { sandboxWith } from '@/lib/platform/sandbox';
import { installedFiles } from '@/lib/platform/sandbox-mounts';
import { messageOf } from '@/lib/util/errors';
import { filesAt, fingerprint, type InstallOptions, installForSkill } from './install';
import { npmConfigFiles } from './install-sandbox';
import { explainWithheld, installerEnvironment, variablesIn } from './installer-environment';
import { type ProgramOptions, runProgram } from './run-program';
import { readText, unpack } from './unpack';

const LOCKS = ['package-lock.json', 'npm-shrinkwrap.json'];

/** The usual names of a registry's token. A skill's own `.npmrc` gets no other variable just by naming it. */
const REGISTRY_TOKENS = ['NPM_TOKEN', 'NPM_AUTH_TOKEN', 'NODE_AUTH_TOKEN'];

const variablesInFile = (file: string): Promise<string[]> => readFile(file, 'utf8').then(variablesIn, () => []);

/** What a sandbox needs to run Node and npm. */
export const nodeFiles = (): string[] => [process.execPath, ...installedFiles(path.resolve(process.execPath, '../..'))];

async function runNpm(command: string, options: ProgramOptions & { cwd: string }): Promise<void> {
  const own = await variablesInFile(path.join(options.cwd, '.npmrc'));
  const ofMachine = (await Promise.all(npmConfigFiles().map(variablesInFile))).flat();
  const allowed = [...ofMachine, ...own.filter((name) => REGISTRY_TOKENS.includes(name))];
  const env = options.env ?? installerEnvironment((name) => allowed.includes(name));
  const sandbox = sandboxWith(options.sandbox, { read: nodeFiles() });
  // A version manager's `npm` is not in the sandbox, but the one beside Node is.
  if (sandbox) env.PATH = `${path.dirname(process.execPath)}:${env.PATH}`;
  const flags = ['--prefix', options.cwd, '--omit=dev', '--no-audit', '--no-fund', '--loglevel=error'];
  await runProgram(['npm', command, ...flags], { ...options, env, sandbox }).catch((error) =>
    explainWithheld(error, sandbox ? [...own, ...ofMachine] : own, env),
  );
}

/** Installs what a `package.json` of the version asks for, and gives the `node_modules`; null if it asks for nothing. */
export async function nodeModulesFor(
  files: FileManifest,
  manifest: string,
  { dataDir, sandbox, readBlobs, signal, onInstalled }: InstallOptions,
): Promise<string | null> {
  const failure = `The packages in ${manifest} could not be installed`;
  const reading = readText(files, manifest, readBlobs).then(JSON.parse);
  const { dependencies, optionalDependencies, peerDependencies, devDependencies, overrides } = await reading.catch(
    (error) => {
      throw new Error(`${failure}: ${messageOf(error)}`);
    },
  );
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
  const installed = await installForSkill({ dataDir, sandbox }, key, async (dir, confined) => {
    const cwd = path.join(dir, 'source', folder);
    await unpack(inputs, path.join(dir, 'source'), readBlobs);
    await mkdir(cwd, { recursive: true });
    await writeFile(path.join(cwd, 'package.json'), JSON.stringify(wanted));
    await runNpm(locked ? 'ci' : 'install', { ...confined, failure, cwd, signal });
    await symlink(path.join('source', folder, 'node_modules'), path.join(dir, 'node_modules'));
  });
  await onInstalled?.(installed);
  return path.join(installed, 'node_modules');
}
