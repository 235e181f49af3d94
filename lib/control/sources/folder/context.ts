import type { ScanCache } from './cache/scan-cache';
import type { Bundler } from './code/bundler';
import type { PythonModules } from './code/python-modules';
import type { Disk } from './disk';
import type { ScanOptions } from './options';
import type { Position } from './problems';

/** What all the skills of one scan share. */
export interface ScanContext extends ScanOptions {
  disk: Disk;
  /** The folders of all skills. A nested skill is not part of the outer skill. */
  skillFolders: Set<string>;
  /** The folder of each class that a manifest lists, by skill name. */
  classFolders: Map<string, string>;
  modules: PythonModules;
  bundler: Bundler;
  cache: ScanCache;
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
