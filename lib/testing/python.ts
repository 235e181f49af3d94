import { existsSync } from 'node:fs';
import { packagePath } from '@/lib/platform/paths';
import { run } from './cli';

/** The checkout's virtual environment, with these requirements installed as a user would install them. */
export async function pythonWith(...requirements: string[]): Promise<string> {
  const python = packagePath('.venv', 'bin', 'python');
  if (!existsSync(python)) await run('python3', ['-m', 'venv', packagePath('.venv')]);
  await run(python, ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', ...requirements], {
    cwd: packagePath(),
  });
  return python;
}
