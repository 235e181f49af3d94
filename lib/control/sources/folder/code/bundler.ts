import { isUtf8 } from 'node:buffer';
import path from 'node:path';
import { type BuildFailure, build, type Metafile, type Plugin } from 'esbuild';
import { getOrCreate } from '@/lib/util/collections';
import { msg } from '@/lib/util/message';
import { type Disk, isWithin } from '../disk';
import { isSecretFile } from '../ignored';
import { LoadError, notUtf8 } from '../problems';
import { findNearest } from './nearest';

export interface Bundle {
  /** Each module that the handler reaches, after those that it imports. Paths start at the parent of the skills folder. */
  inputs: Metafile['inputs'];
  exports: string[];
}

/** Each build lists the folders above its entry, so one build for each of many skills would take quadratic time. */
const BATCH = 200;

export const tsconfigOf = (disk: Disk, folder: string): string | null =>
  findNearest(disk, folder, disk.skillsDir, 'tsconfig.json');

function loadErrorOf(disk: Disk, entry: string, error: unknown): unknown {
  const [first] = (error as Partial<BuildFailure>).errors ?? [];
  if (!first) return error;
  const { text, location } = first;
  const place = location ? { file: path.resolve(disk.parent, location.file), line: location.line } : { file: entry };
  // The compiler's words quote the file, which may be any file of the server.
  if (!isWithin(place.file, disk.parent) || isSecretFile(place.file)) {
    const file = path.relative(path.dirname(entry), place.file);
    return new LoadError({ file: entry }, msg('code.import_not_stored', { file }), msg('remedy.move_code'));
  }
  const isImport = /^(Could not resolve|No matching export)/.test(text);
  if (!isImport && disk.isFile(place.file) && !isUtf8(disk.read(place.file).bytes))
    return notUtf8({ file: place.file });
  const message = msg(isImport ? 'code.unresolved_import' : 'code.syntax_error', { cause: text });
  return new LoadError(place, message, isImport ? msg('remedy.check_import') : msg('remedy.fix_line'));
}

/** One entry's part of a build. It is null if the build does not say what belongs to it, as for a computed import. */
function inputsOf(all: Metafile['inputs'], entry: string): Metafile['inputs'] | null {
  const inputs: Metafile['inputs'] = {};
  const seen = new Set<string>();
  function visit(name: string): boolean {
    if (seen.has(name)) return true;
    seen.add(name);
    const input = all[name];
    if (!input?.imports.every((one) => (one.external ? !one.path.includes('*') : visit(one.path)))) return false;
    inputs[name] = input;
    return true;
  }
  return visit(entry) ? inputs : null;
}

const exportsOf = (outputs: Metafile['outputs']): string[] => Object.values(outputs).flatMap(({ exports }) => exports);

/**
 * A package.json above the skills folder is not stored, so its `"type": "module"` must not rule out CommonJS. The
 * compiler applies no package.json to a path that a plugin gives it.
 */
const withoutOuterPackage = (disk: Disk): Plugin => ({
  name: 'without-outer-package',
  setup(bundler) {
    bundler.onResolve({ filter: /^[./]/ }, async ({ path: name, kind, resolveDir, pluginData }) => {
      if (pluginData) return undefined;
      const { path: file, suffix, errors } = await bundler.resolve(name, { kind, resolveDir, pluginData: true });
      const isOuter = !errors.length && !findNearest(disk, path.dirname(file), disk.skillsDir, 'package.json');
      return isOuter && disk.isFile(file) ? { path: file, suffix } : undefined;
    });
  },
});

/** Bundles handlers as the runner will, which finds their imports and their syntax errors and runs nothing. */
export class Bundler {
  /** The handlers that are expected and not yet built, by their tsconfig. */
  private readonly waiting = new Map<string | null, Set<string>>();
  private readonly ready = new Map<string, Bundle>();

  constructor(private readonly disk: Disk) {}

  /** Says that `entry` will probably be asked for, so that it can share a build with others. */
  expect(entry: string): void {
    getOrCreate(this.waiting, tsconfigOf(this.disk, path.dirname(entry)), () => new Set()).add(entry);
  }

  async bundle(entry: string, tsconfig: string | null): Promise<Bundle> {
    const waiting = this.waiting.get(tsconfig);
    if (waiting?.delete(entry)) {
      const batch = [entry, ...[...waiting].slice(0, BATCH - 1)];
      for (const one of batch) waiting.delete(one);
      await this.prepare(batch, tsconfig);
    }
    const prepared = this.ready.get(entry);
    if (prepared?.exports.length) return prepared;
    const plain = await this.build([entry], tsconfig).catch(() => null);
    // The plugin also hides the tsconfig's compiler options, so it is only for a handler that does not load without it.
    const { inputs, outputs } =
      plain && exportsOf(plain.outputs).length
        ? plain
        : await this.build([entry], tsconfig, [withoutOuterPackage(this.disk)]).catch((error) => {
            throw loadErrorOf(this.disk, entry, error);
          });
    return {
      inputs: inputsOf(inputs, path.relative(this.disk.parent, entry)) ?? inputs,
      exports: exportsOf(outputs),
    };
  }

  /** One error fails a whole build, so the halves are then tried. What is left over is built alone, for its own error. */
  private async prepare(entries: string[], tsconfig: string | null): Promise<void> {
    if (entries.length < 2) return;
    const built = await this.build(entries, tsconfig).catch(() => null);
    if (!built) {
      const half = entries.length >> 1;
      for (const some of [entries.slice(0, half), entries.slice(half)]) await this.prepare(some, tsconfig);
      return;
    }
    const imported = new Set(Object.values(built.inputs).flatMap(({ imports }) => imports.map((one) => one.path)));
    for (const { entryPoint, exports } of Object.values(built.outputs)) {
      // How another module imports a handler can change what the compiler takes it to export.
      if (!entryPoint || imported.has(entryPoint)) continue;
      const inputs = inputsOf(built.inputs, entryPoint);
      if (inputs) this.ready.set(path.resolve(this.disk.parent, entryPoint), { inputs, exports });
    }
  }

  private async build(entries: string[], tsconfig: string | null, plugins: Plugin[] = []): Promise<Metafile> {
    const { metafile } = await build({
      absWorkingDir: this.disk.parent,
      entryPoints: entries.map((entry, index) => ({ in: entry, out: String(index) })),
      ...(tsconfig ? { tsconfig } : { tsconfigRaw: '{}' }),
      bundle: true,
      packages: 'external',
      platform: 'node',
      format: 'esm',
      outdir: 'unwritten',
      preserveSymlinks: true,
      metafile: true,
      write: false,
      logLevel: 'silent',
      plugins,
    });
    return metafile;
  }
}
