export { eventOf, getAuditEvent, lastRoutingReleases, latestEventId, listAudit, trafficEvents } from './queries';
export { addReason } from './reasons';
