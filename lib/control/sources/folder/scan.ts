import { statSync } from 'node:fs';
import path from 'node:path';
import type { PlacedScenario } from '@/lib/domain/scenarios/schema';
import type { SkillContent } from '@/lib/domain/skill/definition';
import { contentOf } from '@/lib/domain/skill/digest';
import { mapValues } from '@/lib/util/collections';
import { msg } from '@/lib/util/message';
import { storable } from '@/lib/util/storable';
import { ownsFile, warnOfImportedSkills } from './code/ownership';
import { PythonModules } from './code/python-modules';
import type { ScanContext, ScanOptions } from './context';
import { discover } from './discover';
import { Disk } from './disk';
import type { FieldId } from './fields/aliases';
import { type SkillTests, TestFinder } from './find-tests';
import type { LoadedSkill } from './formats/loaded-skill';
import { ManifestLoader } from './formats/manifest';
import { RegistryIndex } from './formats/registry-index';
import { loadFolder } from './formats/skill-folder';
import { isJunk } from './ignored';
import { warnOfLooseSkills } from './loose-files';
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

async function loadAll(
  context: ScanContext,
  general: Reporter,
  reports: Reporter[],
): Promise<{ skills: LoadedSkill[]; flagsKnown: boolean }> {
  const { disk } = context;
  if (!statSync(disk.skillsDir, { throwIfNoEntry: false })?.isDirectory()) {
    const remedy = msg('remedy.create_folder');
    throw new LoadError({ file: disk.skillsDir }, msg('folder.missing', { folder: disk.skillsDir }), remedy);
  }
  const found = await discover(disk, context.dataDir, general);
  for (const file of found.definitions) context.skillFolders.add(path.dirname(file));
  const index = new RegistryIndex(disk, general);
  const manifests = new ManifestLoader(context, index);
  const loaded: LoadedSkill[] = [];

  /** An error in one skill does not stop the others. */
  async function attempt(file: string, load: (report: Reporter) => Promise<LoadedSkill | null>): Promise<void> {
    const report = new Reporter();
    reports.push(report);
    const skill = await load(report).catch((error) => report.caught(error, file));
    if (skill && !report.failed) loaded.push({ ...skill, enabled: skill.enabled && !index.isUnreadable });
    await disk.yieldIfBusy();
  }

  for (const file of found.manifests) {
    await attempt(file, async (listReport) => {
      for (const entry of manifests.entries(file, listReport))
        await attempt(file, (report) => manifests.load(entry, report));
      return null;
    });
  }
  manifests.close();
  for (const file of found.definitions) await attempt(file, (report) => loadFolder(context, index, file, report));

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
  return { skills: checkRelations(loaded, known, disk.skillsDir), flagsKnown: !index.isUnreadable };
}

/** Reads a skills folder. Whatever is wrong in it, or with it, comes back as a problem. */
export async function scanSkills(dir: string, options: ScanOptions): Promise<Scan> {
  const disk = new Disk(path.resolve(dir));
  const context: ScanContext = {
    ...options,
    dataDir: path.resolve(options.dataDir),
    disk,
    skillFolders: new Set(),
    classFolders: new Map(),
    modules: new PythonModules(options.python),
    blobs: new Map(),
  };
  const general = new Reporter();
  const reports = [general];
  const loaded = await loadAll(context, general, reports).catch((error) => general.caught(error, disk.skillsDir));
  context.modules.close();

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
    const { definition, files, enabled, draft, root, code, isExport = false } = skill;
    const addresses = mapValues(draft.fields, ({ source }) => source.address ?? undefined);
    const location = { source: relative(draft.place.file), root, addresses, home: draft.home?.address ?? null };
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
    for (const file of Object.values(files)) scan.blobs.set(file.hash, context.blobs.get(file.hash) as Uint8Array);
    await disk.yieldIfBusy();
  }
  if (loaded) scan.scenarios = readScenarios(context, scan.skills, general);
  scan.problems = reports
    .flatMap(({ problems, skill }) => problems.map((problem) => ({ ...problem, file: relative(problem.file), skill })))
    .map(storable)
    .sort(
      (a, b) => a.severity.localeCompare(b.severity) || a.file.localeCompare(b.file) || (a.line ?? 0) - (b.line ?? 0),
    );
  return scan;
}
