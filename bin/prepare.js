// Brings a checkout up to date. It runs before anything is installed, so it is plain JavaScript on Node's own modules.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  closeSync,
  existsSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

const SHOWN_LINES = 60;
export const SERVER_SOURCES = ['package-lock.json', 'lib', 'messages', 'clients/typescript/src/json', 'bin/prepare.js'];

/** @param {string} message @returns {never} */
export function fail(message) {
  console.error(message);
  process.exit(1);
}

// `npm start` runs this file by itself first, for these messages: it then uses `exec`, which Windows does not have.
// Without `exec`, a signal that npm passes on would end only the shell, and leave the server running.
const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 19)) fail(`SkillOps needs Node 20.19 or later; this is ${process.version}.`);
if (process.platform === 'win32') fail('SkillOps runs on Linux and macOS. On Windows, run it inside WSL.');

/**
 * Runs a program in the checkout. Gives a sentence that says how it failed, or null.
 * @param {string} command @param {string[]} args @param {Record<string, string>} env
 * @param {import('node:child_process').StdioOptions} stdio
 */
export function failureOf(command, args, env, stdio) {
  const { status, signal, error } = spawnSync(command, args, { cwd: root, stdio, env: { ...process.env, ...env } });
  if (status === 0) return null;
  const hint = signal === 'SIGKILL' ? ', perhaps because memory ran out' : '';
  const cause = error?.message ?? (signal ? `it was stopped by ${signal}${hint}` : `exit code ${status}`);
  return `\`${[command, ...args].join(' ')}\` failed: ${cause}.`;
}

/**
 * Runs a step of the build. Its output goes to a file, and is shown only if the step fails.
 * @param {string} command @param {string[]} args @param {Record<string, string>} [env]
 */
function run(command, args, env = {}) {
  const folder = mkdtempSync(path.join(tmpdir(), 'skillops-build-'));
  const log = path.join(folder, 'output.log');
  const descriptor = openSync(log, 'a');
  const failure = failureOf(command, args, env, ['ignore', descriptor, descriptor]);
  closeSync(descriptor);
  const lines = readFileSync(log, 'utf8').trimEnd().split('\n');
  if (failure && lines.length > SHOWN_LINES) {
    const rest = `The last ${SHOWN_LINES} lines of its output are above. All ${lines.length} are in ${log}`;
    fail([...lines.slice(-SHOWN_LINES), '', failure, rest].join('\n'));
  }
  rmSync(folder, { recursive: true });
  if (failure) fail([...lines, '', failure].join('\n'));
}

/** @param {string} name @returns {string[]} the source files at or under that path */
function sourcesIn(name) {
  const stats = statSync(path.join(root, name), { throwIfNoEntry: false });
  if (!stats || /\.test\.|__pycache__|^lib\/testing$/.test(name)) return [];
  if (stats.isFile()) return [name];
  return readdirSync(path.join(root, name))
    .sort()
    .flatMap((child) => sourcesIn(`${name}/${child}`));
}

/**
 * Does a step unless its output folder was made from the same inputs.
 * @param {string} label @param {string[]} inputs @param {string} output @param {() => unknown} work
 */
export async function whenStale(label, inputs, output, work) {
  const hash = createHash('sha256').update(process.versions.modules);
  for (const file of inputs.flatMap(sourcesIn)) hash.update(`${file}\0`).update(readFileSync(path.join(root, file)));
  const fingerprint = hash.digest('hex');
  const stamp = path.join(root, output, '.made-from');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === fingerprint) return;

  console.error(`${label}...`);
  rmSync(stamp, { force: true });
  await work();
  writeFileSync(stamp, fingerprint);
}

/** Rolldown follows a name through an `index.ts` to its own file, so a gateway loads nothing that only control uses. */
async function bundleServer() {
  const { build } = await import('rolldown');
  await build({
    cwd: root,
    input: sourcesIn('lib').filter((file) => file.endsWith('.main.ts')),
    platform: 'node',
    tsconfig: 'tsconfig.json',
    external: (name, importer) => Boolean(importer) && !/^([./]|@\/|\0)/.test(name),
    transform: { target: 'node20' },
    logLevel: 'silent',
    output: { dir: 'dist', format: 'esm', sourcemap: true, comments: false, cleanDir: true },
  }).catch((error) => fail(`${error.message}\n\nThe server did not compile; the errors are above.`));
}

/** @param {{ withConsole: boolean, isInstalled?: boolean }} options `isInstalled` says that npm has just installed. */
export async function prepare({ withConsole, isInstalled = false }) {
  process.env.NEXT_TELEMETRY_DISABLED = '1';

  // An installed package comes built, and without the source.
  if (!existsSync(path.join(root, 'app'))) return;

  const lock = 'package-lock.json';
  await whenStale(
    'Installing packages (a minute or two)',
    [lock],
    'node_modules',
    () =>
      isInstalled ||
      run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error']),
  );
  await whenStale('Generating the database client', [lock, 'prisma/schema.prisma'], 'lib/platform/db/generated', () =>
    // Generating does not use Prisma's native engine, but downloads it unless some executable stands in its place.
    run('node_modules/.bin/prisma', ['generate', '--no-hints'], {
      PRISMA_SCHEMA_ENGINE_BINARY: process.execPath,
      CHECKPOINT_DISABLE: '1',
    }),
  );
  await whenStale('Building the server', SERVER_SOURCES, 'dist', bundleServer);
  const client = 'clients/typescript';
  await whenStale('Building the client', [lock, `${client}/src`], `${client}/dist`, () =>
    run('node_modules/.bin/tsc', ['--project', client]),
  );
  if (!withConsole) return;
  const consoleSources = [
    lock,
    'app',
    'components',
    'lib',
    'messages',
    'public',
    'next.config.js',
    'postcss.config.js',
  ];
  await whenStale('Building the console (about a minute)', consoleSources, '.next', () =>
    run('node_modules/.bin/next', ['build'], { NODE_ENV: 'production' }),
  );
}
