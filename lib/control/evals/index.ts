export { caseFileIn, readCaseFile } from './case-file';
export {
  addCases,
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
export { foldOf, rankCrossValidated } from './cross-validate';
export { impactOf, RUNNING_IMPACT } from './impact';
export { removeOldRuns } from './retention';
export { getRun, listRuns, runOnSchedule, startRun } from './runs';
export { evaluate } from './score';
