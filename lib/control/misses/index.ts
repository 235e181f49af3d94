export { cachedMissCount } from './cached-count';
export { confirmMisses, dismissMisses, undoMissDecision } from './decide';
export { eraseQueriesInDecisions } from './erase';
export { countMisses, listMisses } from './inbox';
