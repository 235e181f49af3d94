export { forgetSubject, removeEndedSubjects } from './erase';
export { stopAutoAdvance } from './gray';
export { LogProgressReporter } from './log-progress';
export { RolloutMonitor } from './monitor';
export { getRollout, listRollouts } from './queries';
export { release, releaseReview } from './release';
export { moveReview, rollBackReview } from './review-rollouts';
export { rollBack } from './rollback';
export { makeStable } from './stable';
