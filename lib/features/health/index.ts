export { getDashboard } from './dashboard';
export { checkIncidents, listIncidents } from './incidents';
