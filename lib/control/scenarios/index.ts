export { draftFromTrace } from './from-trace';
export { reachOf, runScenarios, type ScenarioTask, tasksOf } from './runner';
export {
  listScenarios,
  readableResult,
  runAllScenarios,
  runOnServer,
  runScenariosOnSchedule,
  type ScenarioContext,
  tryScenario,
  whyNotCallable,
} from './runs';
export {
  findScenarios,
  removeScenario,
  type ScenarioRow,
  saveScenario,
  storeUploadedScenarios,
  syncScenarios,
} from './store';
