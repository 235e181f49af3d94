import { z } from 'zod';

const PROGRAM_ROLES = ['device', 'hook', 'agent'] as const;

/** From least to most. */
export const roleSchema = z.enum([...PROGRAM_ROLES, 'member', 'viewer', 'author', 'operator', 'admin']);
export type Role = z.infer<typeof roleSchema>;

/** A person's role across the install. A `member` has none beyond the roles in their teams. */
export const personRoleSchema = roleSchema.exclude(PROGRAM_ROLES);
/** A person's role in one team. */
export const teamRoleSchema = personRoleSchema.exclude(['member']);
export const keyRoleSchema = roleSchema.exclude(['member']);
/** The roles that no person has. Such a key can be limited to some skills, and stays when its maker leaves. */
export const isProgramRole = (role: Role): role is (typeof PROGRAM_ROLES)[number] =>
  PROGRAM_ROLES.some((one) => one === role);

const ROLES_BY_PERMISSION = {
  /** Download released instruction skills. */
  install: ['device', 'agent', 'member', 'viewer', 'author', 'operator', 'admin'],
  /** Say that a coding agent has used an instruction skill. */
  report_use: ['hook', 'agent', 'author', 'operator', 'admin'],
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
