import type { ReadBlobs } from '@/lib/domain/skill/definition';
import type { SandboxSettings } from '@/lib/platform/sandbox';

export interface PoolOptions {
  /** Holds unpacked versions, installed packages and, in `skill-data`, the folder that `ctx.dataDir` names. */
  dataDir: string;
  /** Another folder for `ctx.dataDir`. */
  skillDataDir?: string;
  /** `SKILLOPS_PYTHON`: an interpreter to use as it is, or null to install `requirements.txt`. */
  python: string | null;
  /** `SKILLOPS_SKILL_ENV`: the variables that every skill may read. */
  skillEnv: string[];
  sandbox?: SandboxSettings | null;
  maxRunners: number;
  /** A runner with no call for this long is stopped. */
  idleMs: number;
  readBlobs: ReadBlobs;
}
