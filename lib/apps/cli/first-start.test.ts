import { once } from 'node:events';
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { packagePath } from '@/lib/platform/paths';
import { killOwned, spawnOwned } from '@/lib/platform/processes';
import { runCli } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';

const LINK = 'SkillOps is ready at http://127.0.0.1:3000';
const script = (lines: string): string => `#!/bin/sh\n${lines}\n`;
const noisy = (output: string): string => script(`seq 300; echo a warning >&2; mkdir -p ${output}`);

/** A fresh clone, in which scripts stand in for npm, Prisma, TypeScript and Next.js. */
function clone(next = noisy('.next')) {
  const tools = {
    'tools/npm': noisy('node_modules'),
    'node_modules/.bin/prisma': noisy('lib/platform/db/generated'),
    'node_modules/.bin/tsc': noisy('clients/typescript/dist'),
    'node_modules/.bin/next': next,
  };
  const root = makeFolder({
    ...tools,
    'package.json': '{"type": "module"}',
    'tsconfig.json': '{}',
    'app/page.tsx': '',
    'lib/cli.main.ts': `console.log('${LINK}');`,
  });
  for (const tool of Object.keys(tools)) chmodSync(path.join(root, tool), 0o755);
  cpSync(packagePath('bin'), path.join(root, 'bin'), { recursive: true });
  symlinkSync(packagePath('node_modules/rolldown'), path.join(root, 'node_modules/rolldown'));
  const env = { PATH: `${root}/tools:${process.env.PATH}`, TMPDIR: makeFolder() };
  return { root, temporary: env.TMPDIR, start: () => runCli(['serve'], env, path.join(root, 'bin/skillops.js')) };
}

it('a first start prints one line for each step and then the link, and a second start only the link', async () => {
  const { start, temporary } = clone();
  expect((await start()).output.split('\n')).toEqual([
    'Installing packages (a minute or two)...',
    'Generating the database client...',
    'Building the server...',
    'Building the client...',
    'Building the console (about a minute)...',
    LINK,
    '',
  ]);
  expect(await start()).toEqual({ code: 0, output: `${LINK}\n` });
  expect(readdirSync(temporary)).toEqual([]);
});

it('npm start passes its flags and a SIGTERM on to the server, and waits until that has stopped', async () => {
  const cwd = makeFolder({
    'package.json': readFileSync(packagePath('package.json'), 'utf8'),
    'bin/prepare.js': readFileSync(packagePath('bin/prepare.js'), 'utf8'),
    'bin/skillops.js': `process.on('SIGTERM', () => process.exit(7));
      console.log(process.argv.slice(2).join(' '));
      setInterval(() => {}, 1000);`,
  });
  const npm = spawnOwned('npm', ['start', '--silent', '--no-update-notifier', '--', '--strict'], { cwd });
  onTestFinished(() => killOwned(npm));
  expect(String(await once(npm.stdout, 'data'))).toBe('serve --strict\n');
  npm.kill('SIGTERM');
  expect(await once(npm, 'exit')).toEqual([7, null]);
});

it('a step that fails shows what it printed on both streams, in order', async () => {
  const { root, start } = clone(script('echo Compiling; echo "Module not found" >&2; echo Giving up; exit 3'));
  const { code, output } = await start();
  expect([code, output.split('(about a minute)...\n')[1]]).toEqual([
    1,
    'Compiling\nModule not found\nGiving up\n\n`node_modules/.bin/next build` failed: exit code 3.\n',
  ]);
  expect(existsSync(path.join(root, '.next/.made-from'))).toBe(false);
});

it('of a long output it shows the end, and names a file that holds all of it', async () => {
  const { output } = await clone(script('seq 500; kill -KILL $$')).start();
  const numbers = (from: number): string => Array.from({ length: 501 - from }, (_, at) => `${from + at}\n`).join('');
  expect(output).toContain(`(about a minute)...\n${numbers(441)}\n`);
  expect(output).toContain('stopped by SIGKILL, perhaps because memory ran out.');
  expect(readFileSync(/All 500 are in (.+)/.exec(output)[1], 'utf8')).toBe(numbers(1));
});
