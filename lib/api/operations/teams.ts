import { z } from 'zod';
import { emailSchema, teamSchema } from '@/lib/control/access/schema';
import * as teams from '@/lib/control/access/teams/schema';
import { membershipSchema, teamNameSchema as team } from '@/lib/domain/access/team';
import { emptySchema, listOf } from '@/lib/util/zod-fields';
import { id, type Operations } from './operation';

export const teamOperations = {
  listTeams: {
    method: 'GET',
    path: '/teams',
    permission: 'read',
    input: emptySchema,
    output: listOf(teams.listedTeamSchema),
  },
  createTeam: {
    method: 'POST',
    path: '/teams',
    permission: 'administer',
    input: z.object({ name: teams.newTeamNameSchema }),
    output: teamSchema,
  },
  getTeam: {
    method: 'GET',
    path: '/teams/{team}',
    permission: 'administer',
    byTeam: true,
    input: z.object({ team }),
    output: teams.teamDetailSchema,
  },
  removeTeam: {
    method: 'DELETE',
    path: '/teams/{team}',
    permission: 'administer',
    input: z.object({ team }),
    output: emptySchema,
  },
  addMember: {
    method: 'POST',
    path: '/teams/{team}/members',
    permission: 'administer',
    byTeam: true,
    input: membershipSchema.extend({ email: emailSchema }),
    output: emptySchema,
  },
  setMember: {
    method: 'PUT',
    path: '/teams/{team}/members/{id}',
    permission: 'administer',
    byTeam: true,
    input: membershipSchema.extend({ id }),
    output: emptySchema,
  },
  removeMember: {
    method: 'DELETE',
    path: '/teams/{team}/members/{id}',
    permission: 'administer',
    stops: true,
    byTeam: true,
    input: z.object({ team, id }),
    output: emptySchema,
  },
  setSignOnGroup: {
    method: 'PUT',
    path: '/teams/{team}/groups/{group}',
    permission: 'administer',
    input: teams.signOnGroupSchema.extend({ team }),
    output: emptySchema,
  },
  removeSignOnGroup: {
    method: 'DELETE',
    path: '/teams/{team}/groups/{group}',
    permission: 'administer',
    input: teams.signOnGroupSchema.omit({ role: true }).extend({ team }),
    output: emptySchema,
  },
  listOwners: {
    method: 'GET',
    path: '/owners',
    permission: 'administer',
    input: emptySchema,
    output: listOf(teams.ownerSchema),
  },
  createTeamsFromOwners: {
    method: 'POST',
    path: '/owners/teams',
    permission: 'administer',
    input: teams.teamPlanSchema,
    output: teams.teamPlanResultSchema,
  },
} as const satisfies Operations;
