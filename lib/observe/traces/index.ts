export { CallLog } from './call-log';
export { listKeyContexts, listStableOnlyCallers } from './caller-context';
export { callerErrorCalls } from './caller-errors';
export { countedCalls, resolveTimeRange, type StatsContext } from './counted-calls';
export { countFeedback, FEEDBACK_MEASURES, updateAllDayCounts, updateDayCounts } from './day-counts';
export { importExecutions } from './executions';
export { addHeldFeedback, insertFeedback, removeHeldFeedback, saveFeedback } from './feedback';
export { addCounts, type Health, type HealthRow, healthBy, mergeHealth } from './health';
export { OTLP_LIMITS, type OtlpEncoding, type SpanFault } from './otlp/items';
export { OtlpReceiver, sealerOf } from './otlp/receiver';
export { listSeenTools, removeOldSeenTools } from './otlp/seen-tools';
export { removeOldStates } from './otlp/trace-state';
export { getTrace, lastCallOfKey, listCallers, listCalls } from './queries';
export { listQueries, ownerOfQuery, recentQueries } from './recent-queries';
export { removeOldLogs, removeSampleCalls } from './retention';
export {
  type GuardCursor,
  type GuardedCall,
  type GuardedFeedback,
  type GuardedSpan,
  readLateCalls,
  readRolloutCalls,
  readRolloutFeedback,
  removeLateCalls,
} from './rollout-calls';
export { mergeUnusedRollupNames, OTHER_SKILL } from './rollup-names';
export { findSensitive } from './routings';
export { maskBySchema } from './sensitive';
export { SpanSerializer } from './serializer';
export { callsPerHour, getVolume, listActivity } from './stats';
export { storeSpans } from './store';
export { type AgentSpan, findSuspectTraces, readAgentSpans, readWrongSkillReports } from './suspect-traces';
