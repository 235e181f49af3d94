import { z } from 'zod';
import { teamSchema } from '@/lib/control/access/schema';
import { membershipSchema, teamNameSchema } from '@/lib/domain/access/team';
import { emptySchema, listOf } from '@/lib/util/zod-fields';
import { id, type Operations } from './operation';

export const teamOperations = {
  listTeams: {
    method: 'GET',
    path: '/teams',
    permission: 'read',
    input: emptySchema,
    output: listOf(teamSchema),
  },
  createTeam: {
    method: 'POST',
    path: '/teams',
    permission: 'administer',
    input: z.object({ name: teamNameSchema }),
    output: teamSchema,
  },
  setMember: {
    method: 'PUT',
    path: '/teams/{team}/members/{id}',
    permission: 'administer',
    input: membershipSchema.extend({ id }),
    output: emptySchema,
  },
} as const satisfies Operations;
