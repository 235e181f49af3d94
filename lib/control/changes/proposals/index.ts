export { authorshipOf, reviewsOpenedBy } from './authors';
export { markReleased } from './mark-released';
export { openReview, supersede } from './open-review';
export { planVersions, type VersionPlan } from './plan';
export { incomingFromEdit, incomingFromProposal, WHOLE_PROPOSAL } from './revision';
export { markDismissed, type ReviewStep, saveAffectedTeams, saveStep, supersedeDuplicates } from './steps';
