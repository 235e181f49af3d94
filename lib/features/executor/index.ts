export { Executor, type ExecutorOptions, type Trial } from './executor';
export { isOffered, versionFor } from './resolve';
export type {
  Caller,
  CallRecorder,
  FinishedCall,
  FinishedSpan,
  RunningRollout,
  SkillSource,
  SkillState,
  SkillVersion,
} from './types';
