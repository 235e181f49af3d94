export { blobReader } from './blobs';
export { Catalogue } from './catalogue';
export { getSkill, getSkillFile, listProblems, listSkills } from './queries';
export { release } from './release';
export { decideReview, getReview } from './reviews';
export { updateSkill } from './switches';
export { syncSkills } from './sync';
