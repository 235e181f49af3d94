export { checkInput, checkResult } from './checks';
export { type Answer, below, type Engine, type Keys, type Step, type Trial } from './engine';
export { failed, outcomeUnknown } from './errors';
export { Executor } from './executor';
export { circuitOpen } from './policies';
export { isOffered, type Resolution, versionFor } from './resolve';
export { judgeResult } from './rules';
export { mayReach, withinScope } from './scope';
export type {
  Caller,
  CallRecorder,
  Failure,
  FinishedCall,
  FinishedSpan,
  Outcome,
  RunningRollout,
  SkillSource,
  SkillState,
  SkillVersion,
} from './types';
