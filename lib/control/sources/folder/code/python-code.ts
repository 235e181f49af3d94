import path from 'node:path';
import { msg } from '@/lib/util/message';
import type { EntryPoint, ScanContext, VariableUse } from '../context';
import { isWithin } from '../disk';
import { LoadError, type Position, quote, type Reporter } from '../problems';
import { locate, storeMentioned } from './mentioned-files';
import { storeRequirements } from './packages';
import type { PythonImport } from './python-modules';
import { dottedName, initOf, type ResolvedModule, resolveModule, submodules } from './python-paths';
import type { VersionFiles } from './version-files';

interface ImportState {
  /** The module is imported whenever the skill is. */
  certain: boolean;
  /** It is the entry, or only relative imports lead to it from there. */
  inEntryPackage: boolean;
}

/** Follows a Python skill's imports, and stores the modules and data that they reach. */
export class PythonCode {
  /** Imports that always run, but are found neither in the project nor in the interpreter. */
  readonly unresolved: { module: string; place: Position }[] = [];
  private readonly variables: VariableUse[] = [];
  private readonly imports: EntryPoint['imports'] = [];
  private readonly state: VariableUse[] = [];
  private readonly visited = new Map<string, ImportState>();
  /** Where absolute imports are looked for. `usedRoots` holds the folders in which an import was found. */
  private searchPath: string[];
  private readonly usedRoots = new Set<string>();
  /** The highest package that a relative import from the entry climbs to. */
  private topPackage: string | null = null;

  /** `home` is the folder that the entry is imported from. */
  constructor(
    private readonly context: ScanContext,
    private readonly entry: string,
    private readonly home: string,
    private readonly files: VersionFiles,
    private readonly report: Reporter,
  ) {
    const { disk } = context;
    this.searchPath = [...new Set([home, ...disk.ancestors(files.folder), disk.skillsDir, disk.parent])];
  }

  /** A class is always imported by name. A handler is loaded on its own unless it needs its package. */
  async read(byName: boolean): Promise<EntryPoint> {
    const { entry, files } = this;
    await this.visit(entry, { certain: true, inEntryPackage: true });
    const needsPackage = this.topPackage !== null && (this.topPackage !== this.home || this.hasInit(this.home));
    const base = byName || needsPackage ? await this.enterPackages() : null;
    if (!byName) this.usedRoots.add(this.home);

    const packages = storeRequirements(this.context.disk, files);
    if (this.context.python || !packages) this.warnOfUnresolved();
    const importRoots = this.searchPath.filter((root) => this.usedRoots.has(root));
    for (const root of importRoots) files.raiseRoot(root);
    const module = base && dottedName(base, entry);
    if (base && !module) throw new LoadError({ file: entry }, msg('code.dotted_package'), msg('remedy.rename_folder'));
    const { variables, imports, state } = this;
    return { runtime: 'python', entry, packages, importRoots, module, variables, imports, state };
  }

  private hasInit(folder: string): boolean {
    return this.context.disk.isFile(initOf(folder));
  }

  /** Visits the packages above the entry, whose own imports may climb higher, and returns the folder above them all. */
  private async enterPackages(): Promise<string> {
    const { disk } = this.context;
    for (let base = this.home; ; ) {
      for (const folder of disk.ancestors(path.dirname(this.entry)))
        if (!isWithin(base, folder) && this.hasInit(folder))
          await this.visit(initOf(folder), { certain: true, inEntryPackage: true });
      if (this.topPackage === null || !isWithin(base, this.topPackage)) {
        this.usedRoots.add(base);
        return base;
      }
      base = path.dirname(this.topPackage);
      // Where the code also writes `skills.x`, one name for each module keeps it from being loaded twice.
      if (this.usedRoots.has(disk.parent) && dottedName(disk.parent, this.entry)) base = disk.parent;
    }
  }

  private async visit(file: string, reached: ImportState): Promise<void> {
    const before = this.visited.get(file);
    const now = {
      certain: reached.certain || before?.certain === true,
      inEntryPackage: reached.inEntryPackage || before?.inEntryPackage === true,
    };
    if (before?.certain === now.certain && before.inEntryPackage === now.inEntryPackage) return;
    this.visited.set(file, now);
    this.files.add(file);
    if (file.endsWith('.so')) return;

    const { disk, modules } = this.context;
    await disk.yieldIfBusy();
    const facts = await modules.read(file).catch((error) => {
      if (now.certain) throw error;
      this.report.caught(error, file, 'warning');
    });
    if (!facts) return;
    this.variables.push(...facts.variables.map(({ name, line }) => ({ name, place: { file, line } })));
    if (!before) this.state.push(...facts.state.map(({ name, line }) => ({ name, place: { file, line } })));

    const added = facts.search_paths.flatMap((text) => locate(disk, text, file, this.files.folder));
    const folders = added.filter(({ entry }) => entry.kind === 'folder');
    this.searchPath = [...new Set([this.home, ...folders.map(({ entry }) => entry.path), ...this.searchPath])];
    for (const anImport of facts.imports) await this.follow(anImport, file, now);

    for (const mention of facts.mentions) {
      const [match] = locate(disk, mention.path, file, this.files.folder);
      if (!match || this.searchPath.includes(match.entry.path)) continue;
      // A module may be loaded by its path.
      for (const stored of storeMentioned(disk, this.files, file, mention))
        if (mention.is_path && stored.endsWith('.py'))
          await this.visit(stored, { certain: false, inEntryPackage: false });
    }
  }

  private async follow(anImport: PythonImport, importer: string, reached: ImportState): Promise<void> {
    const { module, level, names, line, origin } = anImport;
    const certain = reached.certain && anImport.certain;
    const place = { file: importer, line };
    const written = '.'.repeat(level) + module;
    const found = level > 0 ? this.findRelative(anImport, importer, reached) : this.findAbsolute(anImport, importer);
    if (!found?.complete && certain && origin === null) {
      // Only a relative import, or one into a package of the project, is sure not to come from an installed package.
      if (level > 0 || found?.files.length)
        throw new LoadError(place, msg('code.module_missing', { module: quote(written) }), msg('remedy.check_module'));
      this.unresolved.push({ module, place });
    }
    if (!found) return;

    const inEntryPackage = reached.inEntryPackage && level > 0;
    const inner = found.folder ? submodules(this.context.disk, found.folder, names) : [];
    this.imports.push(...[...found.files.slice(-1), ...inner].map((file) => ({ file, place })));
    for (const file of found.files) await this.visit(file, { certain, inEntryPackage });
    for (const file of inner) await this.visit(file, { certain: certain && !names.includes('*'), inEntryPackage });
  }

  private findRelative({ module, level }: PythonImport, importer: string, reached: ImportState): ResolvedModule | null {
    const { disk } = this.context;
    const folder = path.resolve(importer, '../'.repeat(level));
    if (folder === disk.parent || !isWithin(folder, disk.parent)) return null;
    if (reached.inEntryPackage && !isWithin(folder, this.topPackage ?? importer)) this.topPackage = folder;
    return resolveModule(disk, folder, module ? module.split('.') : []);
  }

  private findAbsolute({ module, names, origin }: PythonImport, importer: string): ResolvedModule | null {
    const { disk } = this.context;
    // A `types.py` or `email/` somewhere above the skill is not what `import types` means.
    const roots = origin === 'standard' ? [this.home] : this.searchPath;
    const candidates = roots
      .map((root) => ({ root, ...resolveModule(disk, root, module.split('.')) }))
      .filter(({ files, folder }) => files.length > 0 || (folder && submodules(disk, folder, names).length > 0))
      // A skill named after the package that it wraps does not import itself.
      .filter(({ files }) => files.at(-1) !== importer || module.includes('.') || importer.endsWith('__init__.py'));
    const best = candidates.find(({ complete }) => complete) ?? candidates[0];
    if (best) this.usedRoots.add(best.root);
    return best ?? null;
  }

  private warnOfUnresolved(): void {
    const remedy = this.context.python ? msg('remedy.install_package') : msg('remedy.list_python_package');
    for (const { module, place } of this.unresolved) {
      const message = msg('code.import_will_fail', { line: String(place.line), module: quote(module) });
      this.report.warn(place, message, remedy);
    }
  }
}
