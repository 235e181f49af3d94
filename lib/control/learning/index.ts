export { learnFromCases } from './learn';
export { suggestFix } from './suggest';
