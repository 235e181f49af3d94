export { Executor, type ExecutorOptions } from './executor';
export { isOffered } from './resolve';
export type { Caller, CallRecorder, FinishedCall, FinishedSpan, SkillSource, SkillState, SkillVersion } from './types';
