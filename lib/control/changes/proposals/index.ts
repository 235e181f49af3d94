export { authorshipOf, reviewsOpenedBy } from './authors';
export { markReleased } from './mark-released';
export type { MergeResult } from './merge';
export { openReview, supersede } from './open-review';
export { type IncomingContent, planVersions, type VersionPlan } from './plan';
export { incomingFromEdit, incomingFromProposal, WHOLE_PROPOSAL } from './revision';
export { markDismissed, type ReviewStep, saveAffectedTeams, saveStep, supersedeDuplicates } from './steps';
