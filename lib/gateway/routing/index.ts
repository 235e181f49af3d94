export { removeUnusedVectors } from './embedding-cache';
export { featuresOf, queryKey, termsOf, withoutIdentifiers } from './features';
export { bagOf } from './lexical-index';
export { neighboursOf } from './neighbours';
export type { Ranking, RankRequest } from './ranker';
export { type RouteParts, type RouterContext, route, TOP_K } from './route';
export { Router } from './router';
export { type SkillMap, skillsOf, snapshotOf, withDefinitions } from './snapshot';
export { dotsWith, unitVector } from './sparse';
