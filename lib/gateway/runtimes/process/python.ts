import { readFile } from 'node:fs/promises';
import path from 'node:path';
import type { FileManifest, ReadBlobs, SkillContent } from '@/lib/domain/skill/definition';
import { sandboxWith } from '@/lib/platform/sandbox';
import { installedFiles } from '@/lib/platform/sandbox-mounts';
import { pinInstall } from './clean-up';
import { filesAt, fingerprint, type InstallOptions, installForSkill, installOnce } from './install';
import { explainWithheld, installerEnvironment, variablesIn } from './installer-environment';
import { type ProgramOptions, runProgram } from './run-program';
import { readText, unpack } from './unpack';

type PythonOptions = InstallOptions & { python: string | null };

const DESCRIBE = `
import sys
if sys.version_info < (3, 9): sys.exit("this is Python %d.%d" % sys.version_info[:2])
print(sys.prefix)
print(sys.base_prefix)
print(sys.executable)
print("%d.%d" % sys.version_info[:2])`;

/** As in `-rbase.txt`, `--constraint=pins.txt` and `file:./tool[extra]`. */
const AROUND_A_PATH = /^(-[rce]|--[\w-]+=|file:)|[[;].*/g;

/** `files` are what a sandbox needs to run it. */
type Interpreter = { executable: string; version: string; files: string[] };
const described = new Map<string, Promise<Interpreter>>();

/** `python3` is often a version manager's script, which is slow and depends on the folder. Runners skip it. */
function inspectInterpreter(command: string): Promise<Interpreter> {
  const failure = 'Python skills need Python 3.9 or later; install it, or set SKILLOPS_PYTHON to an interpreter';
  const description =
    described.get(command) ??
    runProgram([command, '-c', DESCRIBE], { failure }).then((output) => {
      const [prefix = '', basePrefix = '', executable = command, version = ''] = output.split('\n').slice(-4);
      return { executable, version, files: [executable, ...[prefix, basePrefix].flatMap(installedFiles)] };
    });
  described.set(command, description);
  description.catch(() => described.delete(command));
  return description;
}

async function wordsIn(files: FileManifest, name: string, readBlobs: ReadBlobs): Promise<string[]> {
  const text = await readText(files, name, readBlobs);
  return text.replace(/(^|\s)#.*/g, '').match(/\S+/g) ?? [];
}

/** A requirements file, with the version's files that it names: other lists, wheels and local packages. */
async function requirementFiles(files: FileManifest, list: string, readBlobs: ReadBlobs): Promise<FileManifest> {
  const found = filesAt(files, '.', [list]);
  const lists = new Set([list]);
  for (const name of lists) {
    const words = await wordsIn(files, name, readBlobs);
    const paths = words.map((word) => word.replace(AROUND_A_PATH, '')).filter((word) => /[./]/.test(word));
    // pip looks for a list beside the file that names it, and for a package in its working folder.
    for (const from of [name, list]) Object.assign(found, filesAt(files, path.posix.dirname(from), paths));
    for (const other of Object.keys(found)) if (/\.(txt|in)$/.test(other)) lists.add(other);
  }
  return found;
}

/** Makes `dir` a virtual environment, and runs `pip install` for it. */
async function installInto(dir: string, base: string, packages: string[], options: ProgramOptions): Promise<void> {
  const python = path.join(dir, 'bin/python');
  await runProgram([base, '-m', 'venv', '--without-pip', dir], options);
  // Copying pip in takes most of a small install's time, so the base's own is used if it has `--python` (22.3).
  const pip = await runProgram([base, '-m', 'pip', '--python', python, '--version'], options).then(
    () => [base, '-m', 'pip', '--python', python] as const,
    () => runProgram([base, '-m', 'venv', dir], options).then(() => [python, '-m', 'pip'] as const),
  );
  await runProgram([...pip, 'install', '--quiet', '--no-input', '--disable-pip-version-check', ...packages], options);
}

/** The interpreter that runs a skill, with the skill's packages installed. */
export async function pythonFor(
  { definition, files }: Pick<SkillContent, 'definition' | 'files'>,
  { dataDir, sandbox, python, readBlobs, signal, onInstalled }: PythonOptions,
): Promise<string> {
  const { files: read, ...base } = await inspectInterpreter(python ?? 'python3');
  const list = definition.handler?.packages;
  if (python || !list || (await wordsIn(files, list, readBlobs)).length === 0) return python ?? base.executable;

  const folder = path.posix.dirname(list);
  const inputs = await requirementFiles(files, list, readBlobs);
  const failure = `The packages in ${list} could not be installed`;
  const key = ['pip', base, fingerprint(inputs, folder), ...(sandbox ? [path.basename(list)] : [])];
  const installed = await installForSkill({ dataDir, sandbox }, key, async (dir, confined) => {
    const source = path.join(dir, 'source');
    await unpack(inputs, source, readBlobs);
    const cwd = path.join(source, folder);
    const named = variablesIn(await readText(files, list, readBlobs));
    const { env = installerEnvironment() } = confined;
    const options = { failure, cwd, signal, env, sandbox: sandboxWith(confined.sandbox, { read }) };
    await installInto(dir, base.executable, ['--requirement', path.basename(list)], options).catch((error) =>
      explainWithheld(error, named, env),
    );
  });
  await onInstalled?.(installed);
  return path.join(installed, 'bin/python');
}

/**
 * How a sandbox runs the `interpreter` that `pythonFor` gave. A package may have replaced an install's `bin/python`, so
 * that is neither run nor followed here.
 */
export async function pythonInSandbox(
  interpreter: string,
  python: string | null,
): Promise<{ command: string; read: string[] }> {
  const { executable, files } = await inspectInterpreter(python ?? 'python3');
  if ([python ?? 'python3', executable].includes(interpreter)) return { command: executable, read: files };
  return { command: interpreter, read: [...files, path.resolve(interpreter, '../..')] };
}

/** An interpreter that has the packages of one of SkillOps's own programs, installed on first need. */
export async function pythonWith(
  list: string,
  { dataDir, python, signal }: Omit<PythonOptions, 'readBlobs'>,
): Promise<string> {
  const { executable, version } = await inspectInterpreter(python ?? 'python3');
  const installed = await installOnce(dataDir, ['pip', { executable, version }, await readFile(list, 'utf8')], (dir) =>
    installInto(dir, executable, ['--requirement', list], { failure: `${list} could not be installed`, signal }),
  );
  pinInstall(installed);
  return path.join(installed, 'bin/python');
}

/** The folders to add to `PYTHONPATH` so that an interpreter has pytest. The interpreter itself is left as it is. */
export async function pytestFor(python: string, dataDir: string): Promise<string[]> {
  const failure = `pytest could not be installed; run \`${python} -m pip install pytest\``;
  const hasIt = 'import importlib.util; print(importlib.util.find_spec("pytest") is not None)';
  if ((await runProgram([python, '-c', hasIt], { failure })).endsWith('True')) return [];
  const { version } = await inspectInterpreter(python);
  const installed = await installOnce(dataDir, ['pytest', version], (dir) =>
    installInto(dir, python, ['pytest'], { failure }),
  );
  return [path.join(installed, 'lib', `python${version}`, 'site-packages')];
}
