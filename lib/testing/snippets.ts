import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { satisfies } from 'semver';
import { packagePath } from '@/lib/platform/paths';
import { makeFolder } from './files';

/** The code of each fenced block of one language. */
export function blocksOf(markdown: string, language: string): string[] {
  const blocks = markdown.matchAll(/^```(\w+)\n(.*?)^```$/gms);
  return [...blocks].filter(([, found]) => found === language).map(([, , code = '']) => code);
}

/** The same for a page of the manual. */
export const blocksIn = (page: string, language: string): string[] =>
  blocksOf(readFileSync(packagePath('docs', page), 'utf8'), language);

/**
 * A project as `npm init -y` and the `npm install` line in `text` would leave it. It holds only the
 * packages that the line names. They are linked from this checkout, so nothing is downloaded.
 */
export function newNpmProject(text: string, type?: 'module'): string {
  const project = makeFolder({ 'package.json': JSON.stringify({ name: 'new', version: '1.0.0', type }) });
  function link(target: string, name: string): void {
    const place = path.join(project, 'node_modules', name);
    mkdirSync(path.dirname(place), { recursive: true });
    symlinkSync(target, place);
  }
  for (const wanted of /npm install (.*)/.exec(text)?.[1]?.split(' ') ?? []) {
    const [given = '', range = '*'] = wanted.split(/(?<!^)@/);
    const [, inCheckout] = given.split('path/to/skillops/');
    const folder = packagePath(inCheckout ?? `node_modules/${given}`);
    const { name, version, bin } = JSON.parse(readFileSync(path.join(folder, 'package.json'), 'utf8'));
    if (!satisfies(version, range)) throw new Error(`A snippet installs ${wanted}, and is tested with ${version}.`);
    link(folder, name);
    if (typeof bin === 'string') link(path.join(folder, bin), `.bin/${name}`);
  }
  return project;
}
