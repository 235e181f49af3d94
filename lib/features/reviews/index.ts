export { addComment, approve, rebase, reject, withdraw } from './decide';
export { createSkill, editSkill, preview } from './edit';
export { impactOfDraft, impactOfReview, withImpact } from './impact';
export { pull, push, uploadBlobs } from './push';
export { countReviews, getReview, listReviews } from './queries';
export { syncSkills } from './sync';
export { trialOf } from './trial';
