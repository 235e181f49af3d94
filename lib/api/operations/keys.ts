import { z } from 'zod';
import * as keys from '@/lib/control/access/keys/schema';
import { listOf } from '@/lib/util/zod-fields';
import { flag, id, type Operations } from './operation';

export const keyOperations = {
  listKeys: {
    method: 'GET',
    path: '/keys',
    permission: 'administer',
    byTeam: true,
    input: z.object({ needs_replacing: flag }),
    output: listOf(keys.keySchema),
  },
  getKey: {
    method: 'GET',
    path: '/keys/{id}',
    permission: 'administer',
    byTeam: true,
    input: z.object({ id }),
    output: keys.keyDetailSchema,
  },
  createKey: {
    method: 'POST',
    path: '/keys',
    permission: 'administer',
    byTeam: true,
    input: keys.newKeySchema,
    output: keys.createdKeySchema,
  },
  replaceKey: {
    method: 'POST',
    path: '/keys/{id}/replace',
    permission: 'administer',
    byTeam: true,
    input: keys.keyReplacementSchema,
    output: keys.createdKeySchema,
  },
  revokeKey: {
    method: 'DELETE',
    path: '/keys/{id}',
    permission: 'administer',
    stops: true,
    byTeam: true,
    input: z.object({ id }),
    output: keys.keySchema,
  },
} as const satisfies Operations;
