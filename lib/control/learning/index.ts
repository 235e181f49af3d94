export { draftFix, fixTargetOf } from './draft';
export { learnFromCases } from './learn';
export { suggestFix } from './suggest';
