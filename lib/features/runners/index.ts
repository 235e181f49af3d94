export { runnerEnvironment } from './environment';
export { RunnerPool } from './pool';
export { pytestFor, pythonFor } from './python';
export type { ChildResult, PoolOptions, RunFailure, RunRequest, RunResult } from './types';
