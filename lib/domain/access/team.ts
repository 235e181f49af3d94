import { z } from 'zod';
import { text } from '@/lib/util/zod-fields';
import { teamRoleSchema } from './roles';

/** A team is known by its name. */
export const teamNameSchema = z.string().trim().normalize('NFC').pipe(text(60));

/** The team of the skills that a proposal creates. By default it is the proposer's only team. No other skill is moved. */
export const newSkillsTeamSchema = teamNameSchema.nullish();

export const membershipSchema = z.object({ team: teamNameSchema, role: teamRoleSchema });
export type Membership = z.infer<typeof membershipSchema>;

/** A skill, an MCP server, a key or a secret. Without a team, only roles across the install reach it. */
export interface Owned {
  team?: string | null;
  /** The other teams whose skills may depend on it. */
  sharedWith?: string[];
}

/** Stands for the install itself, which belongs to no team. */
export const INSTALL: Owned = { team: null };

/** A skill without a team was approved for the whole install, so it may depend on any skill. */
export const mayDependOn = ({ team }: Owned, callee: Owned): boolean =>
  !team || callee.team === team || Boolean(callee.sharedWith?.includes(team));
