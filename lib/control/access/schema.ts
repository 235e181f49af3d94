import { z } from 'zod';
import { personRoleSchema, roleSchema } from '@/lib/domain/access/roles';
import { membershipSchema, teamNameSchema } from '@/lib/domain/access/team';
import { text, timestamp } from '@/lib/util/zod-fields';

export const MIN_PASSWORD_LENGTH = 10;
export const passwordSchema = z.string().min(MIN_PASSWORD_LENGTH).max(128);
export const emailSchema = z.string().trim().toLowerCase().pipe(z.email().max(254));
const displayNameSchema = z.string().trim().pipe(text(80));

/** Why a single sign-on was refused. It is the sign-in page's `error` parameter, and has a text in the messages. */
export const signOnReasonSchema = z.enum([
  'signup_disabled',
  'email_not_found',
  'email_not_verified',
  'verification_missing',
  'personal_account',
  'access_denied',
  'state_mismatch',
  'invalid_code',
  'invalid_client',
  'provider_failed',
]);

export const meSchema = z.object({
  type: z.enum(['person', 'key', 'token']),
  id: z.string(),
  name: z.string(),
  role: roleSchema,
  teams: z.array(membershipSchema),
  /** The teams whose role comes from a sign-on group, and waits for the provider to confirm that group again. */
  paused_teams: z.array(z.string()),
  /** Whether the install has any team. Without one, the console shows nothing of teams. */
  has_teams: z.boolean(),
  /** `SKILLOPS_NAME`. */
  install: z.string().nullable(),
  has_chat_model: z.boolean(),
});

export const personSchema = z.object({
  id: z.string(),
  name: z.string(),
  email: z.string(),
  role: personRoleSchema,
  created_at: timestamp,
});

export const listedPersonSchema = personSchema.extend({
  teams: z.array(membershipSchema),
  /** A team's admin invited them, and no single sign-on or password reset has confirmed the address since. */
  unconfirmed_email: z.boolean(),
});

export const newInvitationSchema = z.object({
  role: personRoleSchema,
  email: emailSchema.optional(),
  /** With a team, `role` is the role in that team, and the person joins the install as a `member`. */
  team: teamNameSchema.nullish(),
});

export const invitationSchema = z.object({
  id: z.string(),
  /** With a team, the role in that team. */
  role: personRoleSchema,
  team: z.string().optional(),
  /** When set, only this address can join with the link. */
  email: z.string().nullable(),
  created_at: timestamp,
  expires_at: timestamp,
});

/** The secret is in the URL's fragment (`/join#TOKEN`), so no log or proxy sees it. It is shown once. */
export const issuedLinkSchema = z.object({ id: z.string(), url: z.string(), expires_at: timestamp });

export const linkPreviewSchema = z.object({
  /** `setup` makes an admin, `invitation` another person, and `reset` sets a new password for `email`. */
  purpose: z.enum(['setup', 'invitation', 'reset']),
  /** With a team, the role in that team. */
  role: personRoleSchema,
  team: z.string().optional(),
  email: z.string().nullable(),
});

export const acceptLinkSchema = z.object({
  token: text(200),
  password: passwordSchema,
  /** Both are needed, except for a reset. */
  name: displayNameSchema.optional(),
  email: emailSchema.optional(),
});

export const teamSchema = z.object({ name: z.string(), created_at: timestamp });

export type Team = z.infer<typeof teamSchema>;
export type SignOnReason = z.infer<typeof signOnReasonSchema>;
export type Person = z.infer<typeof personSchema>;
export type ListedPerson = z.infer<typeof listedPersonSchema>;
export type NewInvitation = z.infer<typeof newInvitationSchema>;
export type Invitation = z.infer<typeof invitationSchema>;
export type IssuedLink = z.infer<typeof issuedLinkSchema>;
export type LinkPreview = z.infer<typeof linkPreviewSchema>;
export type AcceptLinkInput = z.infer<typeof acceptLinkSchema>;
