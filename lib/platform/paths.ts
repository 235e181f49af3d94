import { existsSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

function nearestPackage(dir: string): string {
  return existsSync(path.join(dir, 'package.json')) ? dir : nearestPackage(path.dirname(dir));
}

const root = nearestPackage(path.dirname(fileURLToPath(import.meta.url)));

/** A path inside the SkillOps package, whether this code runs bundled or from its source. */
export function packagePath(...parts: string[]): string {
  return path.join(root, ...parts);
}

/** The bundle of a `NAME.main.ts` file in `lib`: a program that runs as a process or thread of its own. */
export function programPath(name: string): string {
  return packagePath('dist', `${name}.main.js`);
}

/** An installed package holds the console built, and not its source. */
export const isCheckout = existsSync(packagePath('app'));
