export { CallLog } from './call-log';
export { BLAMED, saveFeedback } from './feedback';
export { getTrace, listCallers, listCalls } from './queries';
export { callsPerHour, getVolume, listActivity } from './stats';
export { removeOldMinutes } from './store';
