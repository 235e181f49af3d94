export { getFlowRun, listFlowRuns, resolveStuckRun } from './attention';
export { type FlowStore, flowRuntime, outcomeOfRun } from './flow';
export { deleteStoredOutcomes, PostgresFlowStore, removeEndedRuns } from './store';
export { decryptRun, encryptStoredRuns } from './stored-state';
