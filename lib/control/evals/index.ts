export { caseFileIn, findCaseFile, readCaseFile } from './case-file';
export {
  addCases,
  allCases,
  findCases,
  importCases,
  type LabelledCase,
  labelCases,
  listCases,
  removeCases,
  revertCases,
  updateCase,
} from './cases';
export type { EvalContext } from './context';
export { type FoldRankings, foldOf, rankByFold, rankCrossValidated } from './cross-validate';
export { eraseCases, eraseQueriesInRuns } from './erase';
export {
  cataloguesOf,
  impactOf,
  REMOVED_BEFORE_MS,
  RUNNING_IMPACT,
  readableImpact,
  stateKeyOf,
  type VersionChange,
} from './impact';
export { removeOldRuns } from './retention';
export { getRun, listRuns, runOnSchedule, startRun } from './runs';
export { evaluate } from './score';
