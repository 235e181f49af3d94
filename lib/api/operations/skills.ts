import { z } from 'zod';
import * as registry from '@/lib/control/registry/schema';
import { problemSchema } from '@/lib/control/sources/folder/schema';
import { teamNameSchema } from '@/lib/domain/access/team';
import { auditEventSchema } from '@/lib/domain/audit';
import { stageSchema } from '@/lib/domain/skill/version';
import { callerSchema } from '@/lib/domain/traces/schema';
import { emptySchema, listOf, noteSchema, pageQuery, text } from '@/lib/util/zod-fields';
import { flag, name, type Operations, version } from './operation';

/** Null takes a skill out of its team. */
const team = teamNameSchema.nullable().optional();
const subject = text(256).optional();

export const skillOperations = {
  listSkills: {
    method: 'GET',
    path: '/skills',
    permission: 'list',
    input: z.object({ subject, archived: flag, ...pageQuery(5000, 5000) }),
    output: listOf(registry.skillSummarySchema),
  },
  getSkill: {
    method: 'GET',
    path: '/skills/{name}',
    permission: 'list',
    input: z.object({ name, subject }),
    output: registry.skillDetailSchema,
  },
  updateSkill: {
    method: 'PATCH',
    path: '/skills/{name}',
    permission: 'operate',
    stops: true,
    input: z.strictObject({
      name,
      enabled: z.boolean().optional(),
      stage: stageSchema.optional(),
      team,
      /** The other teams whose skills may depend on this one. */
      shared_with: z.array(teamNameSchema).max(1000).optional(),
      reason: noteSchema,
    }),
    output: registry.skillDetailSchema,
  },
  switchSkills: {
    method: 'POST',
    path: '/switches',
    permission: 'operate',
    stops: true,
    input: z.object({
      skills: z.array(name).min(1).max(5000),
      enabled: z.boolean().optional(),
      stage: stageSchema.optional(),
      team,
      reason: noteSchema,
    }),
    output: emptySchema,
  },
  listSwitchRequests: {
    method: 'GET',
    path: '/switch-requests',
    permission: 'read',
    input: emptySchema,
    output: listOf(registry.switchRequestSchema),
  },
  archiveSkills: {
    method: 'POST',
    path: '/archive',
    permission: 'operate',
    input: z.object({ skills: z.array(name).min(1).max(5000), reason: noteSchema }),
    output: emptySchema,
  },
  getSkillFile: {
    method: 'GET',
    path: '/skills/{name}/file',
    permission: 'read',
    input: z.object({ name, path: text(1024), version: version.optional(), as_typed: flag }),
    output: registry.fileContentSchema,
  },
  listVersions: {
    method: 'GET',
    path: '/skills/{name}/versions',
    permission: 'read',
    input: z.object({ name }),
    output: listOf(registry.versionSummarySchema),
  },
  getVersion: {
    method: 'GET',
    path: '/skills/{name}/versions/{version}',
    permission: 'read',
    input: z.object({ name, version }),
    output: registry.versionDetailSchema,
  },
  getDiff: {
    method: 'GET',
    path: '/skills/{name}/diff',
    permission: 'read',
    input: z.object({ name, from: version.optional(), to: version }),
    output: registry.diffSchema,
  },
  getHistory: {
    method: 'GET',
    path: '/skills/{name}/history',
    permission: 'read',
    input: z.object({ name, ...pageQuery(50, 500) }),
    output: listOf(auditEventSchema),
  },
  listCallers: {
    method: 'GET',
    path: '/skills/{name}/callers',
    permission: 'read',
    input: z.object({ name }),
    output: listOf(callerSchema),
  },
  listProblems: {
    method: 'GET',
    path: '/problems',
    permission: 'read',
    input: emptySchema,
    output: listOf(problemSchema),
  },
} as const satisfies Operations;
