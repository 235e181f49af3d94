export { CallLog } from './call-log';
export { getTrace, listCalls } from './queries';
export { getVolume, listActivity } from './stats';
export { removeOldMinutes } from './store';
