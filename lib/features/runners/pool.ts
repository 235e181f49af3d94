import type { SkillContent } from '@/lib/core/definition';
import type { PoolOptions, RunRequest, RunResult } from './types';

export class RunnerPool {
  constructor(readonly options: PoolOptions) {}
  /** Never rejects. */
  async run(_skill: SkillContent, _request: RunRequest): Promise<RunResult> {
    throw new Error('not written');
  }
  /** Unpacks a version and installs its packages ahead of its first call. Starts no runner and never rejects. */
  async prepare(_skill: SkillContent): Promise<void> {}
  async close(): Promise<void> {}
}
