import { z } from 'zod';
import { text } from '@/lib/util/zod-fields';
import { teamRoleSchema } from './roles';

/** A team is known by its name. */
export const teamNameSchema = z.string().trim().normalize('NFC').pipe(text(60));

export const membershipSchema = z.object({ team: teamNameSchema, role: teamRoleSchema });
export type Membership = z.infer<typeof membershipSchema>;

/** A skill, an MCP server, a key or a secret. Without a team, only roles across the install reach it. */
export interface Owned {
  team?: string | null;
  /** The other teams whose keys, people and skills may call it. */
  sharedWith?: string[];
}

/** Stands for the install itself, which belongs to no team. */
export const INSTALL: Owned = { team: null };

export const teamMayCall = (team: string, callee: Owned | null): boolean =>
  callee?.team === team || Boolean(callee?.sharedWith?.includes(team));
