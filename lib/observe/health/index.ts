export { listBreakers } from './breakers';
export { getDashboard } from './dashboard';
export { checkIncidents, incidentWindowStart, listIncidents } from './incidents';
export { skillsOfTeam } from './team-skills';
