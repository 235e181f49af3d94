import path from 'node:path';
import type { SkillContent } from '@/lib/core/definition';
import { discover } from './discover';
import { Disk, sha256 } from './disk';
import { type Loaded, loadFolder } from './load';
import { Report, wholeFile } from './problems';
import { checkRelations } from './relations';
import type { Problem } from './schema';
import { storable } from './values';

export interface ScannedSkill extends SkillContent {
  /** What the folder says; it sets the switch only when the skill is first registered. */
  enabled: boolean;
  /** The file that defines the skill, relative to the skills folder. */
  source: string;
}

export interface Scan {
  skills: ScannedSkill[];
  problems: Problem[];
  /** The bytes of every file of those skills, by hash. */
  blobs: Map<string, Uint8Array>;
}

export interface ScanOptions {
  /** `SKILLOPS_PYTHON`: the team's interpreter, or null for `python3`. */
  python: string | null;
  /** `SKILLOPS_SKILL_ENV`: the variables that every skill may read. */
  skillEnv: string[];
  /** Where installed packages are kept, should reading a class need them. */
  dataDir: string;
}

export async function scanSkills(dir: string, options: ScanOptions): Promise<Scan> {
  const disk = new Disk(path.resolve(dir));
  const general = new Report();
  const reports = [general];
  const blobs = new Map<string, Uint8Array>();
  const loaded: Loaded[] = [];
  if (!disk.isFolder(disk.skillsDir))
    general.error(wholeFile(disk.skillsDir), 'The skills folder does not exist.', null);
  else {
    const found = await discover(disk, options.dataDir, general);
    const context = {
      disk,
      blobs,
      dataDir: options.dataDir,
      skillFolders: new Set(found.definitions.map(path.dirname)),
    };
    for (const file of found.definitions) {
      const report = new Report(path.basename(path.dirname(file)));
      reports.push(report);
      const skill = await loadFolder(context, file, report).catch((error) => report.caught(error, file));
      if (skill) loaded.push(skill);
    }
  }
  const relative = (file: string) => path.relative(disk.skillsDir, file) || '.';
  const skills = checkRelations(loaded, new Set(reports.flatMap((report) => report.skill ?? [])), disk.skillsDir).map(
    ({ definition, files, enabled, draft }) => ({
      hash: sha256(JSON.stringify([definition, files])),
      definition,
      files,
      enabled,
      source: relative(draft.place.file),
    }),
  );
  const problems = reports.flatMap(({ problems, skill }) =>
    problems.map((problem) => storable({ ...problem, file: relative(problem.file), skill })),
  );
  return { skills, problems, blobs };
}
