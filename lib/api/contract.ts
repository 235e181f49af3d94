import { z } from 'zod';
import { listOf, nothing, pageQuery, text } from '@/lib/core/fields';
import { jsonObject } from '@/lib/core/json';
import { type Permission, personRoleSchema, roleSchema } from '@/lib/core/roles';
import * as access from '@/lib/features/access/schema';
import { auditActionSchema, auditEventSchema } from '@/lib/features/audit/schema';
import { envelopeSchema, executeRequestSchema } from '@/lib/features/executor/schema';
import { problemSchema } from '@/lib/features/loader/schema';
import * as registry from '@/lib/features/registry/schema';
import * as traces from '@/lib/features/traces/schema';

export const API_BASE = '/api/v1';

export interface Operation {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Under `API_BASE`. Each `{field}` is a field of `input`; the others are the query of a GET or else the body. */
  path: string;
  summary: string;
  /** `public` is for the steps of signing in, and nothing else. */
  permission: Permission | 'public';
  input: z.ZodObject;
  output: z.ZodType;
}

const name = text(256);
const id = text(64);
const verdict = z.object({ id, comment: text(2000).optional() });

/** Every operation of the API. The server's routes, the OpenAPI file and the console's client are made from it. */
export const operations = {
  execute: {
    method: 'POST',
    path: '/execute',
    permission: 'execute',
    summary: 'Call a skill. Whatever the skill does, the answer is 200 with an envelope.',
    input: executeRequestSchema,
    output: envelopeSchema,
  },
  listSkills: {
    method: 'GET',
    path: '/skills',
    permission: 'list',
    summary: 'List skills by name. An agent gets only those that are enabled and live.',
    input: z.object(pageQuery(5000, 5000)),
    output: listOf(registry.skillSummarySchema),
  },
  getSkill: {
    method: 'GET',
    path: '/skills/{name}',
    permission: 'list',
    summary: 'Read one skill.',
    input: z.object({ name }),
    output: registry.skillDetailSchema,
  },
  updateSkill: {
    method: 'PATCH',
    path: '/skills/{name}',
    permission: 'operate',
    summary: 'Switch a skill on or off, or change its stage. It holds from the next call.',
    input: z.strictObject({ name, enabled: z.boolean().optional(), stage: registry.stageSchema.optional() }),
    output: registry.skillDetailSchema,
  },
  getSkillFile: {
    method: 'GET',
    path: '/skills/{name}/file',
    permission: 'read',
    summary: 'Read a stored file of a version, the stable one by default.',
    input: z.object({ name, path: text(1024), version: text(64).optional() }),
    output: registry.fileContentSchema,
  },
  sync: {
    method: 'POST',
    path: '/sync',
    permission: 'propose',
    summary: 'Scan the skills folder again. Each new or changed skill becomes a review.',
    input: nothing,
    output: registry.syncResultSchema,
  },
  listProblems: {
    method: 'GET',
    path: '/problems',
    permission: 'read',
    summary: 'List what the last scan of the skills folder found wrong.',
    input: nothing,
    output: listOf(problemSchema),
  },
  getReview: {
    method: 'GET',
    path: '/reviews/{id}',
    permission: 'read',
    summary: 'Read a review, with what it changes.',
    input: z.object({ id }),
    output: registry.reviewSchema,
  },
  approveReview: {
    method: 'POST',
    path: '/reviews/{id}/approve',
    permission: 'operate',
    summary: 'Make a proposed version releasable. No traffic moves.',
    input: verdict,
    output: registry.reviewSchema,
  },
  rejectReview: {
    method: 'POST',
    path: '/reviews/{id}/reject',
    permission: 'operate',
    summary: 'Turn a proposed version down.',
    input: verdict,
    output: registry.reviewSchema,
  },
  release: {
    method: 'PUT',
    path: '/skills/{name}/rollout',
    permission: 'operate',
    summary: "Make an approved version stable. A new skill's first release enables it.",
    input: z.object({ name, version: text(64), percent: z.literal(100, 'must be 100: a release goes to everyone') }),
    output: registry.skillDetailSchema,
  },
  listCalls: {
    method: 'GET',
    path: '/traces',
    permission: 'read',
    summary: 'List calls, newest first, those made through ctx.call included.',
    input: traces.callFilterSchema.extend(pageQuery(50, 500)),
    output: listOf(traces.spanSummarySchema.extend({ input_preview: z.string() })),
  },
  getTrace: {
    method: 'GET',
    path: '/traces/{trace_id}',
    permission: 'read',
    summary: 'Read every span of a trace, oldest first.',
    input: z.object({ trace_id: text(128) }),
    output: traces.traceSchema,
  },
  getVolume: {
    method: 'GET',
    path: '/stats/volume',
    permission: 'read',
    summary: 'Count the calls and errors that match a filter, over time.',
    input: traces.callFilterSchema,
    output: traces.volumeSchema,
  },
  listActivity: {
    method: 'GET',
    path: '/stats/skills',
    permission: 'read',
    summary: 'Calls and failures of each skill that was called in the last 24 hours.',
    input: nothing,
    output: listOf(traces.activitySchema),
  },
  getMe: {
    method: 'GET',
    path: '/me',
    permission: 'list',
    summary: 'Say whose credentials these are.',
    input: nothing,
    output: access.meSchema,
  },
  changePassword: {
    method: 'POST',
    path: '/me/password',
    permission: 'read',
    summary: 'Change your own password, which signs your other browsers out.',
    input: z.object({ current: z.string().max(128), password: access.passwordSchema }),
    output: nothing,
  },
  previewLink: {
    method: 'POST',
    path: '/join/preview',
    permission: 'public',
    summary: 'Say what a one-time link is for; 410 if it is used, revoked, expired or unknown.',
    input: access.acceptLinkSchema.pick({ token: true }),
    output: access.linkPreviewSchema,
  },
  acceptLink: {
    method: 'POST',
    path: '/join',
    permission: 'public',
    summary: 'Use a one-time link to make an account or set its password. Sign in afterwards.',
    input: access.acceptLinkSchema,
    output: access.personSchema,
  },
  listPeople: {
    method: 'GET',
    path: '/people',
    permission: 'administer',
    summary: 'List people.',
    input: nothing,
    output: listOf(access.personSchema),
  },
  updatePerson: {
    method: 'PATCH',
    path: '/people/{id}',
    permission: 'administer',
    summary: "Change a person's role; 409 for the last admin. Keys that they made and now outrank them are revoked.",
    input: z.object({ id, role: personRoleSchema }),
    output: access.personSchema,
  },
  removePerson: {
    method: 'DELETE',
    path: '/people/{id}',
    permission: 'administer',
    summary: 'Remove a person; 409 for the last admin. Keys that they made are revoked, except agent keys.',
    input: z.object({ id }),
    output: nothing,
  },
  createResetLink: {
    method: 'POST',
    path: '/people/{id}/reset-link',
    permission: 'administer',
    summary: 'Make a one-time link with which a person sets a new password.',
    input: z.object({ id }),
    output: access.issuedLinkSchema,
  },
  listInvitations: {
    method: 'GET',
    path: '/invitations',
    permission: 'administer',
    summary: 'List the invitations that can still be used.',
    input: nothing,
    output: listOf(access.invitationSchema),
  },
  createInvitation: {
    method: 'POST',
    path: '/invitations',
    permission: 'administer',
    summary: 'Make a one-time link that lets a person join.',
    input: z.object({ role: personRoleSchema, email: access.emailSchema.optional() }),
    output: access.issuedLinkSchema,
  },
  revokeInvitation: {
    method: 'DELETE',
    path: '/invitations/{id}',
    permission: 'administer',
    summary: 'Withdraw an invitation.',
    input: z.object({ id }),
    output: nothing,
  },
  listKeys: {
    method: 'GET',
    path: '/keys',
    permission: 'administer',
    summary: 'List API keys, revoked ones included.',
    input: nothing,
    output: listOf(access.keySchema),
  },
  createKey: {
    method: 'POST',
    path: '/keys',
    permission: 'administer',
    summary: 'Make an API key. Only its hash is stored, so it is shown this once.',
    input: z.object({ name: access.displayNameSchema, role: roleSchema }),
    output: access.keySchema.extend({ key: z.string() }),
  },
  revokeKey: {
    method: 'DELETE',
    path: '/keys/{id}',
    permission: 'administer',
    summary: 'Revoke an API key for good.',
    input: z.object({ id }),
    output: access.keySchema,
  },
  listAudit: {
    method: 'GET',
    path: '/audit',
    permission: 'operate',
    summary: 'List changes, newest first. `search` matches part of the actor or the target.',
    input: z.object({ action: auditActionSchema.optional(), search: text(256).optional(), ...pageQuery(50, 500) }),
    output: listOf(auditEventSchema),
  },
  getOpenApi: {
    method: 'GET',
    path: '/openapi.json',
    permission: 'list',
    summary: 'This API as an OpenAPI 3.1 document.',
    input: nothing,
    output: jsonObject,
  },
} as const satisfies Record<string, Operation>;

export type OperationId = keyof typeof operations;
/** What a client sends. */
export type RequestOf<Id extends OperationId> = z.input<(typeof operations)[Id]['input']>;
/** The same after parsing, as a handler gets it. */
export type InputOf<Id extends OperationId> = z.output<(typeof operations)[Id]['input']>;
export type OutputOf<Id extends OperationId> = z.output<(typeof operations)[Id]['output']>;

/** The body of every refusal, sent as `application/problem+json`. */
export const refusalSchema = z.object({
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  /** Stable, for programs and translations. */
  code: z.string(),
  errors: z.array(z.object({ path: z.string(), message: z.string() })).optional(),
});
