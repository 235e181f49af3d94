import type { SandboxSettings } from '@/lib/platform/sandbox';

export interface ScanOptions {
  /** `SKILLOPS_PYTHON`: the team's interpreter, or null for `python3`. */
  python: string | null;
  /** `SKILLOPS_SKILL_ENV`: the variables that every skill may read. */
  skillEnv: string[];
  /** Where installed packages are kept, in case importing a class needs them. */
  dataDir: string;
  /** Where classes are imported and their packages installed. */
  sandbox?: SandboxSettings | null;
  /** The files are untrusted, so no class is imported. */
  isUpload?: boolean;
  /** How long the import of one class in a manifest may take. */
  importSeconds?: number;
  /** Skills that have not changed are taken from a cache in the data folder, which holds one skills folder. */
  useCache?: boolean;
}
