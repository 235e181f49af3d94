import { z } from 'zod';

/** From least to most. */
export const roleSchema = z.enum(['agent', 'member', 'viewer', 'author', 'operator', 'admin']);
export type Role = z.infer<typeof roleSchema>;

/** A person's role across the install. A `member` has none beyond the roles in their teams. */
export const personRoleSchema = roleSchema.exclude(['agent']);
/** A person's role in one team. */
export const teamRoleSchema = personRoleSchema.exclude(['member']);
export const keyRoleSchema = roleSchema.exclude(['member']);

const ROLES_BY_PERMISSION = {
  list: ['agent', 'member', 'viewer', 'author', 'operator', 'admin'],
  execute: ['agent', 'author', 'operator', 'admin'],
  /** Definitions, reviews and health. */
  read: ['member', 'viewer', 'author', 'operator', 'admin'],
  /** What went in and out of a call, and what users asked. */
  read_payloads: ['viewer', 'author', 'operator', 'admin'],
  propose: ['author', 'operator', 'admin'],
  /** An author's work that needs no review: cases, scenarios, misses and trials. */
  test: ['author', 'operator', 'admin'],
  operate: ['operator', 'admin'],
  administer: ['admin'],
} satisfies Record<string, Role[]>;

export type Permission = keyof typeof ROLES_BY_PERMISSION;

export function rolesWith(permission: Permission): Role[] {
  return ROLES_BY_PERMISSION[permission];
}
