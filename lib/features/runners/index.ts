export { RunnerPool } from './pool';
export type { ChildResult, PoolOptions, RunFailure, RunRequest, RunResult } from './types';
