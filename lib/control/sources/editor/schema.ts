import { z } from 'zod';
import { teamNameSchema } from '@/lib/domain/access/team';
import { text } from '@/lib/util/zod-fields';

/** A handler that is written in the console: one file of code. */
export const handlerCodeSchema = z.object({ language: z.enum(['typescript', 'python']), code: text(2 ** 20) });

export const editStartSchema = z.object({
  /** Null unless the version's code can be changed in the console. */
  handler: handlerCodeSchema.nullable(),
  /** The latest review that proposed this version. Null for the stable version. */
  review_id: z.string().nullable(),
});

export const draftCheckSchema = z.object({
  handler: handlerCodeSchema.optional(),
  secrets: z.array(text(256)).max(1000).default([]),
  /** Whose secrets count: those of this skill's team, or for a new skill those of `team`. */
  skill: text(256).optional(),
  team: teamNameSchema.nullish(),
});

/** Something that would make a skill's calls fail on this server. */
export const runProblemSchema = z.object({
  /** Its wording is `runProblems.KIND`. `secret_unconfirmed` is for callers who may not know whether a secret is set. */
  kind: z.enum(['syntax', 'no_run', 'unchecked', 'secret_unset', 'secret_unconfirmed']),
  /** The file or the secret. */
  name: z.string(),
  line: z.int().nullable(),
  /** The parser's own words. */
  detail: z.string(),
});

/** Worked out each time that a review is read, so a problem goes away once the server has what was missing. */
export const reviewProblemsSchema = z.array(runProblemSchema.extend({ skill: z.string() }));

/** A secret that a review would send to a host where no released skill sends it. */
export const sentSecretSchema = z.object({
  secret: z.string(),
  host: z.string(),
  skills: z.array(z.string()),
  /** It has a value already. Null if the caller may not know. */
  is_set: z.boolean().nullable(),
  /** Where released skills send it. */
  other_hosts: z.array(z.string()),
});

export type SentSecret = z.infer<typeof sentSecretSchema>;
export type HandlerCode = z.infer<typeof handlerCodeSchema>;
export type HandlerLanguage = HandlerCode['language'];
export type EditStart = z.infer<typeof editStartSchema>;
export type DraftCheck = z.infer<typeof draftCheckSchema>;
export type RunProblem = z.infer<typeof runProblemSchema>;
export type ReviewProblems = z.infer<typeof reviewProblemsSchema>;
