export { type Change, change } from './change';
export { listAudit } from './queries';
