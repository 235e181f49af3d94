import { z } from 'zod';
import * as grants from '@/lib/control/access/grants/schema';
import * as access from '@/lib/control/access/schema';
import { personRoleSchema } from '@/lib/domain/access/roles';
import { emptySchema, listOf } from '@/lib/util/zod-fields';
import { id, type Operations } from './operation';

export const accessOperations = {
  getMe: {
    method: 'GET',
    path: '/me',
    permission: 'list',
    input: emptySchema,
    output: access.meSchema,
  },
  changePassword: {
    method: 'POST',
    path: '/me/password',
    permission: 'read',
    input: z.object({ current: z.string().max(128), password: access.passwordSchema }),
    output: emptySchema,
  },
  getSignIn: {
    method: 'GET',
    path: '/sign-in',
    permission: 'public',
    input: emptySchema,
    output: z.object({ sso: z.boolean() }),
  },
  previewLink: {
    method: 'POST',
    path: '/join/preview',
    permission: 'public',
    input: access.acceptLinkSchema.pick({ token: true }),
    output: access.linkPreviewSchema,
  },
  acceptLink: {
    method: 'POST',
    path: '/join',
    permission: 'public',
    input: access.acceptLinkSchema,
    output: access.personSchema,
  },
  previewConsent: {
    method: 'POST',
    path: '/consent/preview',
    permission: 'read',
    input: grants.consentRequestSchema,
    output: grants.consentSchema,
  },
  decideConsent: {
    method: 'POST',
    path: '/consent',
    permission: 'read',
    input: grants.consentRequestSchema.extend({ allow: z.boolean() }),
    output: z.object({ redirect_to: z.string() }),
  },
  listGrants: {
    method: 'GET',
    path: '/grants',
    permission: 'read',
    input: emptySchema,
    output: listOf(grants.grantSchema),
  },
  revokeGrant: {
    method: 'DELETE',
    path: '/grants/{id}',
    permission: 'read',
    stops: true,
    input: z.object({ id }),
    output: emptySchema,
  },
  listPeople: {
    method: 'GET',
    path: '/people',
    permission: 'administer',
    input: emptySchema,
    output: listOf(access.listedPersonSchema),
  },
  updatePerson: {
    method: 'PATCH',
    path: '/people/{id}',
    permission: 'administer',
    input: z.object({ id, role: personRoleSchema }),
    output: access.personSchema,
  },
  removePerson: {
    method: 'DELETE',
    path: '/people/{id}',
    permission: 'administer',
    stops: true,
    input: z.object({ id }),
    output: emptySchema,
  },
  createResetLink: {
    method: 'POST',
    path: '/people/{id}/reset-link',
    permission: 'administer',
    input: z.object({ id }),
    output: access.issuedLinkSchema,
  },
  listInvitations: {
    method: 'GET',
    path: '/invitations',
    permission: 'administer',
    byTeam: true,
    input: emptySchema,
    output: listOf(access.invitationSchema),
  },
  createInvitation: {
    method: 'POST',
    path: '/invitations',
    permission: 'administer',
    byTeam: true,
    input: access.newInvitationSchema,
    output: access.issuedLinkSchema,
  },
  revokeInvitation: {
    method: 'DELETE',
    path: '/invitations/{id}',
    permission: 'administer',
    byTeam: true,
    input: z.object({ id }),
    output: emptySchema,
  },
} as const satisfies Operations;
