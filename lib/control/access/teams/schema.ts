import { z } from 'zod';
import { teamRoleSchema } from '@/lib/domain/access/roles';
import { teamNameSchema } from '@/lib/domain/access/team';
import { msg } from '@/lib/util/message';
import { zodMessage } from '@/lib/util/zod-errors';
import { text } from '@/lib/util/zod-fields';
import { teamSchema } from '../schema';

/** Two names with the same key are spellings of one name: they differ only by letter case, width or spaces. */
export const spellingKey = (name: string): string => name.normalize('NFKC').toLowerCase().replace(/\s/g, '');

export const newTeamNameSchema = teamNameSchema.refine(
  (name) => !/[\p{Cc}\p{Cf}]/u.test(name),
  zodMessage(msg('team.invisible_character')),
);

export const listedTeamSchema = teamSchema.extend({ skill_count: z.int(), member_count: z.int() });

const memberSchema = z.object({
  id: z.string(),
  name: z.string(),
  email: z.string(),
  unconfirmed_email: z.boolean(),
  role: teamRoleSchema,
  /** The sign-on groups that the role comes from. None if an admin gave it. */
  groups: z.array(z.string()),
  /** The provider sent no groups at their last sign-on, so the role does not hold. */
  paused: z.boolean(),
});

export const signOnGroupSchema = z.object({
  /** Exactly as the provider sends it. */
  group: z.string().trim().pipe(text(256)),
  role: teamRoleSchema,
});

export const teamDetailSchema = teamSchema.extend({
  members: z.array(memberSchema),
  groups: z.array(signOnGroupSchema),
});

export const ownerSchema = z.object({
  /** The most common one first. */
  spellings: z.array(z.string()),
  /** The name to suggest for its team, which may exist already. */
  team: z.string(),
  /** Its skills that have no team. */
  skills: z.array(z.string()),
});

export const teamPlanSchema = z.object({
  /** A team that exists is used. Items with the same name are merged. */
  teams: z
    .array(z.object({ name: newTeamNameSchema, skills: z.array(text(256)) }))
    .min(1)
    .max(1000),
});

export const teamPlanResultSchema = z.object({
  created: z.array(z.string()),
  moved: z.array(z.string()),
  /** These skills already had a team, and stay in it. */
  skipped: z.array(z.string()),
});

export type ListedTeam = z.infer<typeof listedTeamSchema>;
export type TeamMember = z.infer<typeof memberSchema>;
export type SignOnGroup = z.infer<typeof signOnGroupSchema>;
export type TeamDetail = z.infer<typeof teamDetailSchema>;
export type SkillOwner = z.infer<typeof ownerSchema>;
export type TeamPlan = z.infer<typeof teamPlanSchema>;
export type TeamPlanResult = z.infer<typeof teamPlanResultSchema>;
