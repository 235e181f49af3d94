import path from 'node:path';
import type { Handler, SkillContent } from '@/lib/domain/skill/definition';
import { propertiesOf } from '@/lib/domain/skill/parameters';
import { packagePath, programPath } from '@/lib/platform/paths';
import { pythonArguments } from '@/lib/platform/python-process';
import { type Sandbox, sandboxWith } from '@/lib/platform/sandbox';
import { keepInstallFor, markUsed } from './clean-up';
import { compile } from './compile';
import { runnerEnvironment } from './environment';
import type { InstallOptions } from './install';
import { nodeFiles, nodeModulesFor } from './npm';
import type { PoolOptions } from './options';
import { LIMITS, type LoadMessage } from './protocol';
import { pythonFor, pythonInSandbox } from './python';
import { realFolder, skillDataFor } from './skill-data';
import { isUnmodified, linkAtomically, unpack, writeFileAtomically } from './unpack';

/** What the bare runtime takes, on top of the skill's `memory_mb`. */
const RUNTIME_MB = { node: 80, python: 32 };

/** All that is needed to start a runner. */
export interface LaunchSpec {
  command: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  sandbox: Sandbox | null;
  load: LoadMessage;
}

type RunnerProgram = Pick<LaunchSpec, 'command' | 'args' | 'sandbox'> & { file: string };

async function nodeProgram(
  { definition, files }: SkillContent,
  { entry, packages }: Handler,
  root: string,
  options: InstallOptions,
): Promise<RunnerProgram> {
  // These files stop Node and esbuild from using the settings of a project that contains the data folder.
  const boundaries = ['package.json', 'tsconfig.json'].map((name) => path.join(root, '..', name));
  for (const boundary of boundaries) if (!(await isUnmodified(boundary))) await writeFileAtomically(boundary, '{}');
  const nodeModules = packages && (await nodeModulesFor(files, packages, options));
  if (nodeModules) await linkAtomically(nodeModules, path.join(root, path.dirname(packages), 'node_modules'));
  const own = [root, ...boundaries, ...(nodeModules ? [path.dirname(nodeModules)] : [])];
  const sandbox = sandboxWith(options.sandbox, {
    read: [...nodeFiles(), packagePath('dist'), packagePath('package.json'), ...own],
  });
  const heap = [`--max-old-space-size=${definition.memory_mb}`, '--max-semi-space-size=8'];
  return {
    command: process.execPath,
    args: [...heap, '--enable-source-maps', programPath('node-runner')],
    file: await compile(root, entry, sandbox),
    sandbox,
  };
}

async function pythonProgram(
  skill: SkillContent,
  { entry }: Handler,
  root: string,
  options: InstallOptions & PoolOptions,
): Promise<RunnerProgram> {
  const interpreter = await pythonFor(skill, options);
  const program = { args: pythonArguments('skillops_runner'), file: path.join(root, entry) };
  if (!options.sandbox) return { ...program, command: interpreter, sandbox: null };
  const { command, read } = await pythonInSandbox(interpreter, options.python);
  return {
    ...program,
    command,
    sandbox: sandboxWith(options.sandbox, { read: [...read, packagePath('python'), root] }),
  };
}

/** Unpacks, installs and compiles whatever of a version is not there yet. */
export async function prepareLaunch(
  skill: SkillContent,
  pool: PoolOptions,
  signal: AbortSignal,
  team: string | null = null,
): Promise<LaunchSpec> {
  const { handler, name, parameters, secrets, memory_mb, network } = skill.definition;
  if (!handler) throw new Error(`${name} has no handler to run.`);
  markUsed(path.join(pool.dataDir, 'versions', skill.hash));
  const root = await realFolder(pool.dataDir, 'versions', skill.hash);
  const options = { ...pool, signal, onInstalled: (install: string) => keepInstallFor(root, install) };
  await unpack(skill.files, root, pool.readBlobs);
  const program = handler.runtime === 'node' ? nodeProgram : pythonProgram;
  const { command, args, file, sandbox } = await program(skill, handler, root, options);
  const data = await skillDataFor(pool, team);
  return {
    command,
    args,
    env: runnerEnvironment(secrets, pool.skillEnv),
    sandbox: sandboxWith(sandbox, { write: [data.folder], hidden: data.hidden, network }),
    load: {
      type: 'load',
      root,
      file,
      handler,
      parameters: Object.keys(propertiesOf(parameters)),
      data_dir: data.folder,
      memory_bytes: (memory_mb + RUNTIME_MB[handler.runtime]) * 2 ** 20,
      limits: LIMITS,
    },
  };
}
