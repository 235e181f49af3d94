import { closeSync, existsSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock } from 'fs-native-extensions';
import { packagePath } from '@/lib/platform/paths';
import { run } from './cli';

/** The checkout's virtual environment, with these requirements installed as a user would install them, once in a run. */
export async function pythonWith(...requirements: string[]): Promise<string> {
  const python = packagePath('.venv', 'bin', 'python');
  mkdirSync(packagePath('.venv'), { recursive: true });
  // Test files run side by side, and two installs at once would break each other.
  const lock = openSync(packagePath('.venv', 'install.lock'), 'a');
  try {
    while (!tryLock(lock)) await sleep(100);
    const done = path.join(String(process.env.TEST_SCRATCH), `pip ${encodeURIComponent(requirements.join(' '))}`);
    if (existsSync(done)) return python;
    if (!existsSync(python)) await run('python3', ['-m', 'venv', packagePath('.venv')]);
    await run(python, ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', ...requirements], {
      cwd: packagePath(),
    });
    writeFileSync(done, '');
  } finally {
    closeSync(lock);
  }
  return python;
}
