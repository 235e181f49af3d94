import type { SandboxSettings } from '@/lib/platform/sandbox';
import type { PythonModules } from './code/python-modules';
import type { Disk } from './disk';
import type { Position } from './problems';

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
}

/** What all the skills of one scan share. */
export interface ScanContext extends ScanOptions {
  disk: Disk;
  /** The folders of all skills. A nested skill is not part of the outer skill. */
  skillFolders: Set<string>;
  /** The folder of each class that a manifest lists, by skill name. */
  classFolders: Map<string, string>;
  modules: PythonModules;
  /** The bytes of every file stored so far, by hash. */
  blobs: Map<string, Uint8Array>;
}

export interface VariableUse {
  name: string;
  place: Position;
}

/** Paths are absolute, because the version's root is known only after all files are collected. */
export interface EntryPoint {
  runtime: 'node' | 'python';
  entry: string;
  packages: string | null;
  importRoots: string[];
  module: string | null;
  variables: VariableUse[];
  /** Each import of a file of the project. */
  imports: { file: string; place: Position }[];
  /** The module-level variables that the code changes. */
  state: VariableUse[];
}
