export { type Change, change } from './change';
export { eventOf, listAudit, trafficEvents } from './queries';
