import * as access from '@/lib/control/access';
import { defineHandlers } from './handler';
import type { teamOperations } from './teams';

export const teamHandlers = defineHandlers<typeof teamOperations>()(['catalogue'], {
  listTeams: access.listTeams,
  createTeam: access.createTeam,
  getTeam: access.getTeam,
  removeTeam: access.removeTeam,
  addMember: access.addMember,
  setMember: access.setMember,
  removeMember: access.removeMember,
  setSignOnGroup: access.setSignOnGroup,
  removeSignOnGroup: access.removeSignOnGroup,
  listOwners: access.listOwners,
  createTeamsFromOwners: access.createTeamsFromOwners,
});
