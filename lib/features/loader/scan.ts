import type { SkillContent } from '@/lib/core/definition';
import type { Problem } from './schema';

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

export async function scanSkills(_dir: string, _options: ScanOptions): Promise<Scan> {
  return { skills: [], problems: [], blobs: new Map() };
}
