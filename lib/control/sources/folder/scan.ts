import { statSync } from 'node:fs';
import path from 'node:path';
import type { PlacedScenario } from '@/lib/domain/scenarios/schema';
import type { SkillContent } from '@/lib/domain/skill/definition';
import { contentOf } from '@/lib/domain/skill/digest';
import { mapValues } from '@/lib/util/collections';
import { msg } from '@/lib/util/message';
import { storable } from '@/lib/util/storable';
import { type LoadSkill, loadCached } from './cache/cached-skill';
import { InputStates } from './cache/inputs';
import { ScanCache } from './cache/scan-cache';
import { Bundler } from './code/bundler';
import { ownsFile, warnOfImportedSkills } from './code/ownership';
import { describeVariables } from './code/python-classes';
import { PythonModules } from './code/python-modules';
import type { ScanContext } from './context';
import { type Discovered, discover } from './discover';
import { Disk } from './disk';
import type { FieldId } from './fields/aliases';
import { type SkillTests, TestFinder } from './find-tests';
import type { LoadedSkill } from './formats/loaded-skill';
import { ManifestLoader } from './formats/manifest';
import { RegistryIndex } from './formats/registry-index';
import { expectFolder, loadFolder } from './formats/skill-folder';
import { isJunk } from './ignored';
import { warnOfLooseSkills } from './loose-files';
import type { ScanOptions } from './options';
import type { KeyPath } from './parsing/source-node';
import { LoadError, Reporter } from './problems';
import { checkRelations } from './relations';
import { readScenarios } from './scenarios';
import type { Problem } from './schema';

export interface ScannedSkill extends SkillContent, SkillTests {
  /** What the folder says. Only a change of it moves the switch. */
  enabled: boolean;
  /** The file that defines the skill, relative to the skills folder. */
  source: string;
  /** The folder that the paths of `files` start from. */
  root: string;
  /** Where each field is written. `home` is where a new field would go. */
  addresses: Partial<Record<FieldId, KeyPath>>;
  home: KeyPath | null;
  /** Its folder is an export, so `files` are not at their paths on the disk. */
  isExport: boolean;
  /** The module-level variables that its own code changes. `file` is relative to the skills folder. */
  moduleState: { name: string; file: string; line: number | null }[];
}

export interface Scan {
  skills: ScannedSkill[];
  scenarios: PlacedScenario[];
  problems: Problem[];
  /** False if the folder itself could not be read, so that nothing is known of its skills. */
  complete: boolean;
  /** False if the index could not be read. Every `enabled` is then false, but says nothing. */
  flagsKnown: boolean;
  /** The bytes of every file of those skills, by hash. */
  blobs: Map<string, Uint8Array>;
}

export const NO_SKILLS = {
  file: '.',
  line: null,
  severity: 'warning',
  message: msg('folder.no_skills'),
  remedy: msg('remedy.add_first_skill'),
  skill: null,
} satisfies Problem;

/** What the skills of one scan share. It is made after the index is read, since the cache asks what that says. */
async function contextOf(
  options: ScanOptions,
  disk: Disk,
  index: RegistryIndex,
  found: Discovered,
): Promise<ScanContext> {
  const skillFolders = new Set(found.definitions.map((file) => path.dirname(file)));
  const classFolders = new Map<string, string>();
  const modules = new PythonModules(options.python, disk.trace);
  const states = new InputStates(disk, {
    isSkill: (folder) => String(skillFolders.has(folder)),
    classFolder: (name) => classFolders.get(name) ?? '',
    listed: (name) => index.describe(name),
    variables: (secrets) => describeVariables(secrets.split(','), options.skillEnv),
    python: () => modules.describeInterpreter(),
  });
  const cache = await ScanCache.open(disk, states, options);
  return { ...options, disk, skillFolders, classFolders, modules, bundler: new Bundler(disk), cache };
}

async function loadAll(
  options: ScanOptions,
  disk: Disk,
  general: Reporter,
  reports: Reporter[],
): Promise<{ context: ScanContext; skills: LoadedSkill[]; flagsKnown: boolean }> {
  if (!statSync(disk.skillsDir, { throwIfNoEntry: false })?.isDirectory()) {
    const remedy = msg('remedy.create_folder');
    throw new LoadError({ file: disk.skillsDir }, msg('folder.missing', { folder: disk.skillsDir }), remedy);
  }
  const found = await discover(disk, options.dataDir, general);
  const index = new RegistryIndex(disk, general);
  const context = await contextOf(options, disk, index, found);
  const manifests = new ManifestLoader(context, index);
  const loaded: LoadedSkill[] = [];

  /** An error in one skill does not stop the others. */
  async function attempt(file: string, load: LoadSkill): Promise<void> {
    const report = new Reporter();
    reports.push(report);
    const skill = await load(report).catch((error) => report.caught(error, file));
    if (skill && !report.failed) loaded.push({ ...skill, enabled: skill.enabled && !index.isUnreadable });
    await disk.yieldIfBusy();
  }

  /** A skill that comes from the cache must still claim its entry in the index, and a class its folder. */
  const cached =
    (key: string, load: LoadSkill): LoadSkill =>
    async (report) => {
      const skill = await loadCached(context, key, report, load);
      if (!skill || report.skill === null) return skill;
      index.use(report.skill, skill.written.defaultName);
      if (skill.code && skill.definition.handler?.class_name)
        context.classFolders.set(report.skill, path.dirname(skill.code.entry));
      return skill;
    };

  for (const file of found.manifests) {
    await attempt(file, async (listReport) => {
      for (const entry of manifests.entries(file, listReport))
        await attempt(
          file,
          cached(entry.describe(), (report) => manifests.load(entry, report)),
        );
      return null;
    });
  }
  manifests.close();
  for (const file of found.definitions) {
    if (!(await context.cache.has(file))) expectFolder(context, file);
    await disk.yieldIfBusy();
  }
  for (const file of found.definitions)
    await attempt(
      file,
      cached(file, (report) => loadFolder(context, index, file, report)),
    );
  context.modules.close();
  await context.cache.save();

  const known = new Set(reports.flatMap((report) => report.skill ?? []));
  index.warnOfUnused(known);
  warnOfImportedSkills(disk, loaded);
  const used = new Set([
    index.file,
    ...found.manifests,
    ...loaded.flatMap(({ root, files }) => Object.keys(files).map((file) => path.join(root, file))),
  ]);
  await warnOfLooseSkills(
    disk,
    found.loose.filter((file) => !used.has(file)),
    found.manifests.length > 0,
    general,
  );
  // An empty folder is normal on a server whose skills are pushed.
  const isEmpty = disk.list(disk.skillsDir).every((entry) => isJunk(disk, entry));
  if (!isEmpty && loaded.length === 0 && !reports.some(({ failed }) => failed))
    general.warn({ file: disk.skillsDir }, NO_SKILLS.message, NO_SKILLS.remedy);
  return { context, skills: checkRelations(loaded, known, disk.skillsDir), flagsKnown: !index.isUnreadable };
}

/** Reads a skills folder. Whatever is wrong in it, or with it, comes back as a problem. */
export async function scanSkills(dir: string, options: ScanOptions): Promise<Scan> {
  const disk = new Disk(path.resolve(dir));
  const settings = { ...options, dataDir: path.resolve(options.dataDir) };
  const general = new Reporter();
  const reports = [general];
  const loaded = await loadAll(settings, disk, general, reports).catch((error) =>
    general.caught(error, disk.skillsDir),
  );

  const relative = (file: string) => path.relative(disk.skillsDir, file) || '.';
  const scan: Scan = {
    skills: [],
    scenarios: [],
    problems: [],
    complete: !!loaded,
    flagsKnown: loaded?.flagsKnown ?? false,
    blobs: new Map(),
  };
  const tests = new TestFinder(disk);
  for (const skill of loaded?.skills ?? []) {
    const { definition, files, enabled, written, root, code, isExport = false } = skill;
    const addresses = mapValues(written.fields, ({ address }) => address ?? undefined);
    const location = { source: relative(written.place.file), root, addresses, home: written.home };
    const moduleState = (code?.state ?? [])
      .filter(({ place }) => ownsFile(skill, place.file))
      .map(({ name, place }) => ({ name, file: relative(place.file), line: place.line ?? null }));
    scan.skills.push({
      ...contentOf(definition, files),
      enabled,
      isExport,
      moduleState,
      ...location,
      ...tests.find(skill),
    });
    for (const file of Object.values(files)) scan.blobs.set(file.hash, disk.blobs.get(file.hash) as Uint8Array);
    await disk.yieldIfBusy();
  }
  if (loaded) scan.scenarios = readScenarios(loaded.context, scan.skills, general);
  scan.problems = reports
    .flatMap(({ problems, skill }) => problems.map((problem) => ({ ...problem, file: relative(problem.file), skill })))
    .map(storable)
    .sort(
      (a, b) => a.severity.localeCompare(b.severity) || a.file.localeCompare(b.file) || (a.line ?? 0) - (b.line ?? 0),
    );
  return scan;
}
