import * as access from '@/lib/control/access';
import { defineHandlers } from './handler';
import type { teamOperations } from './teams';

export const teamHandlers = defineHandlers<typeof teamOperations>()(['catalogue'], {
  listTeams: access.listTeams,
  createTeam: access.createTeam,
  setMember: access.setMember,
});
