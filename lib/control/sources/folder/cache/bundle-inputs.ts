// The compiler reads the disk itself. This looks at all that it may have looked at, so that the trace holds those too.

import path from 'node:path';
import { parse } from 'jsonc-parser';
import type { Bundle } from '../code/bundler';
import type { Disk } from '../disk';

interface Tsconfig {
  extends?: string | string[];
  compilerOptions?: { baseUrl?: string; paths?: Record<string, string[]> };
}

const PLAIN_MODULE = /\.([cm]?[jt]sx?|json|txt)$/;
const isPath = (specifier: string): boolean => /^(\.\.?(\/|$)|\/)/.test(specifier);
const upToRoot = (folder: string): string[] =>
  folder === path.dirname(folder) ? [folder] : [folder, ...upToRoot(path.dirname(folder))];

/** The files that an `extends` may mean. It throws for a package that maps its files to other names. */
function extended(disk: Disk, folder: string, name: string): string[] {
  const targets = isPath(name)
    ? [path.resolve(folder, name)]
    : upToRoot(folder).map((above) => {
        const home = path.join(above, 'node_modules', ...name.split('/', name.startsWith('@') ? 2 : 1));
        const manifest = path.join(home, 'package.json');
        const { exports, tsconfig } = disk.isFile(manifest) ? JSON.parse(disk.text(manifest)) : Object();
        if (exports || tsconfig) throw new Error('mapped');
        return path.join(above, 'node_modules', name);
      });
  return targets
    .flatMap((target) => [target, `${target}.json`, path.join(target, 'tsconfig.json')])
    .filter((file) => disk.isFile(file));
}

/** Gives the paths that a bare import may stand for. It takes every setting of the chain, even one that is overridden. */
function aliasesOf(disk: Disk, tsconfig: string | null): (specifier: string) => string[] {
  const files = new Set(tsconfig ? [tsconfig] : []);
  const baseUrls: string[] = [];
  const patterns: { pattern: string; targets: string[]; folder: string }[] = [];
  const expand = (text: string) => text.replace(/^\$\{configDir\}/, () => path.dirname(String(tsconfig)));
  for (const file of files) {
    const folder = path.dirname(file);
    const { extends: parents = [], compilerOptions = {} }: Tsconfig = parse(disk.text(file)) ?? {};
    const { baseUrl, paths = {} } = compilerOptions;
    for (const parent of [parents].flat()) for (const found of extended(disk, folder, parent)) files.add(found);
    if (baseUrl !== undefined) baseUrls.push(path.resolve(folder, expand(baseUrl)));
    for (const [pattern, targets] of Object.entries(paths)) patterns.push({ pattern, targets, folder });
  }
  return (specifier) => [
    ...baseUrls.map((base) => path.resolve(base, specifier)),
    ...patterns.flatMap(({ pattern, targets, folder }) => {
      const [start = '', end = ''] = pattern.split('*');
      if (!specifier.startsWith(start) || !specifier.endsWith(end)) return [];
      const middle = specifier.slice(start.length, specifier.length - end.length);
      const names = targets.map((target) => expand(target).replace('*', () => middle));
      return [folder, ...baseUrls].flatMap((base) => names.map((name) => path.resolve(base, name)));
    }),
  ];
}

/** `./rates` may be `rates.ts`, `rates.json` or `rates/index.js`, and `./rates.js` may be `rates.ts`. */
function lookForModule(disk: Disk, target: string): void {
  const rivals = disk.withStem(path.dirname(target), path.basename(target));
  if (!rivals.some(({ kind }) => kind === 'folder')) return;
  disk.withStem(target, 'index');
  // Its `main` could lead anywhere.
  if (disk.isFile(path.join(target, 'package.json'))) disk.trace.markIncomplete();
}

export function traceBundle(disk: Disk, { inputs }: Bundle, tsconfig: string | null): void {
  if (!disk.trace.isRecording) return;
  try {
    const aliases = aliasesOf(disk, tsconfig);
    for (const [name, { imports }] of Object.entries(inputs)) {
      const file = path.resolve(disk.parent, name.replace(/ with \{.*\}$/, ''));
      if (!PLAIN_MODULE.test(file) || !disk.isFile(file)) disk.trace.markIncomplete();
      // The `type` and `sideEffects` of a package.json apply to all files below it.
      for (const folder of upToRoot(path.dirname(file))) {
        const manifest = path.join(folder, 'package.json');
        if (disk.isFile(manifest)) disk.trace.note('content', manifest);
      }
      for (const { path: resolved, original: specifier = resolved } of imports) {
        // A computed name, a suffix, or one of a package.json's `imports`.
        if (/[*?#]/.test(specifier)) disk.trace.markIncomplete();
        const targets = isPath(specifier) ? [path.resolve(path.dirname(file), specifier)] : aliases(specifier);
        for (const target of targets) lookForModule(disk, target);
      }
    }
  } catch {
    disk.trace.markIncomplete();
  }
}
