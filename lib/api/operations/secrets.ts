import { changedSecretSchema, newSecretSchema, secretListSchema, secretRefSchema } from '@/lib/control/secrets/schema';
import { emptySchema } from '@/lib/util/zod-fields';
import type { Operations } from './operation';

export const secretOperations = {
  listSecrets: {
    method: 'GET',
    path: '/secrets',
    permission: 'operate',
    byTeam: true,
    input: emptySchema,
    output: secretListSchema,
  },
  setSecret: {
    method: 'PUT',
    path: '/secrets/{name}',
    permission: 'administer',
    byTeam: true,
    input: newSecretSchema,
    output: changedSecretSchema,
  },
  removeSecret: {
    method: 'DELETE',
    path: '/secrets/{name}',
    permission: 'administer',
    byTeam: true,
    input: secretRefSchema,
    output: changedSecretSchema,
  },
} as const satisfies Operations;
