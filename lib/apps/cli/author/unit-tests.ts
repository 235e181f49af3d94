import path from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ScannedSkill } from '@/lib/control/sources/folder';
import type { Handler } from '@/lib/domain/skill/definition';
import { nodeModulesFor, pytestFor, pythonFor, runnerEnvironment, runProgram } from '@/lib/gateway/runtimes/process';
import { packagePath } from '@/lib/platform/paths';
import { withExecutor } from './executor';
import type { SkillsFolder } from './workbench';

interface TestCommand {
  command: [string, ...string[]];
  env: Record<string, string>;
}

const dataUrl = (source: string) => `data:text/javascript,${encodeURIComponent(source)}`;

/** Tests run in the author's folder, while the packages are in the data folder. `NODE_PATH` serves only `require`. */
function importingFrom(nodeModules: string): string {
  const parentURL = JSON.stringify(pathToFileURL(nodeModules));
  const hook = `export const resolve = (name, context, next) =>
    next(name, context).catch((error) => next(name, { ...context, parentURL: ${parentURL} }).catch(() => { throw error; }));`;
  return dataUrl(`import { register } from 'node:module'; register(${JSON.stringify(dataUrl(hook))});`);
}

async function nodeTests(folder: SkillsFolder, skill: ScannedSkill, { packages }: Handler): Promise<TestCommand> {
  const nodeModules = packages && (await nodeModulesFor(skill.files, packages, folder));
  const imports = [import.meta.resolve('tsx'), ...(nodeModules ? [importingFrom(nodeModules)] : [])];
  return {
    command: [process.execPath, ...imports.map((url) => `--import=${url}`), '--test', '--test-reporter=spec'],
    env: nodeModules ? { NODE_PATH: nodeModules } : {},
  };
}

async function pythonTests(folder: SkillsFolder, skill: ScannedSkill, handler: Handler): Promise<TestCommand> {
  const python = await pythonFor(skill, folder);
  const project = path.dirname(folder.skillsDir);
  const roots = [...handler.import_roots, path.dirname(handler.entry)].map((each) => path.join(skill.root, each));
  const searched = [
    ...roots,
    folder.skillsDir,
    project,
    packagePath('python/pytest_plugin'),
    ...(await pytestFor(python, folder.dataDir)),
  ];
  const flags = ['-q', '--tb=short', '-p', 'no:cacheprovider', '-p', 'skillops_executor', `--confcutdir=${project}`];
  return {
    command: [python, '-X', 'utf8', '-m', 'pytest', ...flags],
    env: { PYTHONPATH: searched.join(path.delimiter), PYTHONDONTWRITEBYTECODE: '1' },
  };
}

/** Runs a skill's test files, and throws with their output if one fails. */
export async function runUnitTests(folder: SkillsFolder, skill: ScannedSkill, handler: Handler): Promise<void> {
  const { command, env } = await (handler.runtime === 'node' ? nodeTests : pythonTests)(folder, skill, handler);
  const run = (more = {}) =>
    runProgram([...command, ...skill.testFiles], {
      failure: 'Its tests failed',
      cwd: skill.root,
      env: { ...runnerEnvironment(skill.definition.secrets, folder.skillEnv), ...env, ...more },
      keep: 20_000,
    });
  await (handler.runtime === 'node'
    ? run()
    : withExecutor(folder, (socket) => run({ SKILLOPS_EXECUTOR_SOCKET: socket })));
}
