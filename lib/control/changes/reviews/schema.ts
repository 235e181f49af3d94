import { z } from 'zod';
import { originSchema, outlineSchema, requirementSchema } from '@/lib/control/changes/proposals/schema';
import { storySchema } from '@/lib/control/changes/stories/schema';
import { diffSchema, sourceSwitchSchema, versionDetailSchema } from '@/lib/control/registry/schema';
import { handlerCodeSchema } from '@/lib/control/sources/editor/schema';
import { problemSchema } from '@/lib/control/sources/folder/schema';
import { newSkillsTeamSchema } from '@/lib/domain/access/team';
import { estimateSchema } from '@/lib/domain/routing/estimate';
import { MAX_SCENARIOS, placedScenarioSchema } from '@/lib/domain/scenarios/schema';
import { definitionSchema, fileManifestSchema } from '@/lib/domain/skill/definition';
import { jsonObject } from '@/lib/util/json';
import { noteSchema, text, timestamp, warnings } from '@/lib/util/zod-fields';

const reviewStatusSchema = z.enum(['open', 'approved', 'released', 'rejected', 'withdrawn', 'superseded']);
export const inboxSchema = z.enum(['open', 'approved', 'closed']);

const proposalSchema = outlineSchema.omit({ lacks: true }).extend({
  skill: z.string(),
  /** The team that decides on it. */
  team: z.string().nullable(),
  version: z.string(),
  /** The version that it was merged with: the one that was rolling out when it was proposed, or else the stable one. */
  base_version: z.string().nullable(),
  stable_version: z.string().nullable(),
  /** The version that is rolling out now, or else the stable one. */
  current_version: z.string().nullable(),
  state: z.enum(['pending', 'released', 'superseded']),
  story: storySchema,
  /** The current version has changed since. The review must be rebased before it is approved or released. */
  stale: z.boolean(),
  /** What `SKILLOPS_REVIEW_REQUIRES` asks for and the skill does not have. */
  unmet: z.array(requirementSchema),
});

export const reviewSummarySchema = z.object({
  id: z.string(),
  /** How far the review itself got. It stays `released` after a rollback: `story` tells what became of the change. */
  status: reviewStatusSchema,
  /** The most urgent of its changes' stories. */
  story: storySchema,
  origin: originSchema,
  note: z.string().nullable(),
  proposed_by: z.string(),
  created_at: timestamp,
  /** The skill and version of its first change. */
  skill: z.string(),
  version: z.string(),
  changes: z.array(proposalSchema),
  /** The other teams that were told, when it was opened, that it would take their queries. */
  affected_teams: z.array(z.string()),
});

export const commentSchema = z.object({
  id: z.int(),
  at: timestamp,
  author: z.string(),
  kind: z.enum(['proposed', 'comment', 'approved', 'rejected', 'withdrawn', 'emergency']),
  text: z.string().nullable(),
  /** With the kind `proposed`: its author only rebased the change. */
  rebase: z.boolean(),
});

export const reviewSchema = reviewSummarySchema.extend({
  /** Includes the comments on its earlier and later revisions. */
  comments: z.array(commentSchema),
  /** The MCP servers that its versions call and that are not registered. It cannot be released until they are added. */
  missing_servers: z.array(z.string()),
  /** Its dependencies that are not shared with their caller's team. A release shares them, if the person who releases may. */
  unshared: z.array(z.object({ skill: z.string(), dependency: z.string(), owner: z.string().nullable() })),
  revised_by: z.string().nullable(),
  /** For learnt examples: their gain by cross-validation, as it was when they were proposed. */
  estimate: estimateSchema.nullable(),
  /** The caller may approve, reject and release it, as far as roles go. */
  may_decide: z.boolean(),
  /** The change is the caller's. */
  own: z.boolean(),
  /** It is the caller's, and somebody else could approve it, so the caller may not. */
  needs_another: z.boolean(),
});

export const editSchema = z.object({
  name: text(256),
  /** Fields as a SKILL.md would have them; null clears one. `version` chooses the number. */
  changes: jsonObject,
  /** The version to start from; by default the stable one. Starting from a proposed or rolled-back one revises its review. */
  from: text(64).optional(),
  /** One file of code. A new skill without it is its instructions, and an edit without it keeps the code. */
  handler: handlerCodeSchema.optional(),
  note: noteSchema,
});

export const creationSchema = editSchema.omit({ from: true }).extend({ team: newSkillsTeamSchema });

export const editResultSchema = z.object({ version: z.string(), review_id: z.string(), warnings });
export const previewSchema = diffSchema.extend({ version: z.string(), conflicts: z.array(z.string()) });

export const openedReviewsSchema = z.object({
  reviews: z.array(z.object({ id: z.string(), skill: z.string(), version: z.string() })),
});
export const pushResultSchema = openedReviewsSchema.extend({ switches: z.array(sourceSwitchSchema), warnings });
export const syncResultSchema = pushResultSchema.extend({ problems: z.array(problemSchema) });

export const pushSchema = z.object({
  skills: z
    .array(
      z.object({
        definition: definitionSchema,
        files: fileManifestSchema,
        /** The folder's flag. Without it, the switch is left alone. */
        enabled: z.boolean().optional(),
        /** The folder has tests or scenarios for this skill. */
        has_tests: z.boolean().optional(),
        /** For a class: the path of the manifest that lists it. */
        manifest: z.string().max(1024).optional(),
      }),
    )
    .max(5000),
  /** They replace those that were pushed before for these skills. If this is left out, those stay. */
  scenarios: z.array(placedScenarioSchema).max(MAX_SCENARIOS).optional(),
  team: newSkillsTeamSchema,
  note: noteSchema,
});

export const pulledSkillSchema = versionDetailSchema.extend({
  /** For each part, the hashes of the values that the server has stored. A pull can overwrite these without losing work. */
  known: z.record(z.string(), z.array(z.string())),
  /** The hash of each of its parts, before any masking. */
  digest: z.record(z.string(), z.string()),
  /** The same for the last content of a folder to have become stable. */
  base: z.record(z.string(), z.string()).nullable(),
  /** It was read from an MCP server, and not from a folder. */
  from_mcp_server: z.boolean(),
  /** It was imported from an OpenAPI document. */
  from_openapi: z.boolean(),
});

export type PushResult = z.infer<typeof pushResultSchema>;
export type Inbox = z.infer<typeof inboxSchema>;
export type Proposal = z.infer<typeof proposalSchema>;
export type ReviewSummary = z.infer<typeof reviewSummarySchema>;
export type Review = z.infer<typeof reviewSchema>;
export type ReviewComment = z.infer<typeof commentSchema>;
export type SkillEdit = z.infer<typeof editSchema>;
export type SkillCreation = z.infer<typeof creationSchema>;
export type EditResult = z.infer<typeof editResultSchema>;
export type DraftPreview = z.infer<typeof previewSchema>;
export type OpenedReviews = z.infer<typeof openedReviewsSchema>;
export type SyncResult = z.infer<typeof syncResultSchema>;
export type PushRequest = z.infer<typeof pushSchema>;
export type PulledSkill = z.infer<typeof pulledSkillSchema>;
