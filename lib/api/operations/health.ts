import { z } from 'zod';
import { attentionQuerySchema, attentionSchema } from '@/lib/control/attention/schema';
import { failingTaskSchema } from '@/lib/domain/tasks';
import * as alerts from '@/lib/observe/alerts/schema';
import * as health from '@/lib/observe/health/schema';
import * as reports from '@/lib/observe/reports/schema';
import { emptySchema, listOf, timestamp } from '@/lib/util/zod-fields';
import { id, name, type Operations, team } from './operation';

const sample = z.object({
  progress: z.number().nullable(),
  /** The skills that sample customers ask for, once the traffic has been made. */
  skills: z.array(z.string()),
});

export const healthOperations = {
  getStatus: {
    method: 'GET',
    path: '/status',
    permission: 'read',
    input: emptySchema,
    output: z.object({
      revision: z.int(),
      database_up: z.boolean(),
      taking_calls: z.boolean(),
      spool_bytes: z.int(),
      /** Background work that has been failing for 10 s or more, on any server. */
      failing: z.array(failingTaskSchema),
      /** Where the days and weeks of charts and reports begin. */
      timezone: z.string(),
      /** Whether this server runs skills' code in a sandbox. */
      sandbox: z.boolean(),
    }),
  },
  getDashboard: {
    method: 'GET',
    path: '/stats/health',
    permission: 'read',
    input: z.object({ skill: name.optional(), team, from: timestamp.optional(), to: timestamp.optional() }),
    output: health.dashboardSchema,
  },
  getAttention: {
    method: 'GET',
    path: '/attention',
    permission: 'read',
    input: attentionQuerySchema,
    output: attentionSchema,
  },
  listIncidents: {
    method: 'GET',
    path: '/incidents',
    permission: 'read',
    input: z.object({ team }),
    output: listOf(health.incidentSchema),
  },
  getReport: {
    method: 'GET',
    path: '/reports/{week}',
    permission: 'read',
    input: reports.reportQuerySchema,
    output: reports.reportSchema,
  },
  exportReport: {
    method: 'GET',
    path: '/reports/{week}/export',
    permission: 'read',
    input: reports.reportQuerySchema.extend({ format: z.enum(['md', 'csv']).default('md') }),
    output: z.object({ filename: z.string(), content: z.string() }),
  },
  issueReport: {
    method: 'POST',
    path: '/reports/{week}',
    permission: 'operate',
    byTeam: true,
    input: reports.reportQuerySchema.pick({ week: true, team: true }),
    output: emptySchema,
  },
  listWebhooks: {
    method: 'GET',
    path: '/webhooks',
    permission: 'operate',
    byTeam: true,
    input: emptySchema,
    output: listOf(alerts.webhookSchema),
  },
  createWebhook: {
    method: 'POST',
    path: '/webhooks',
    permission: 'administer',
    byTeam: true,
    input: alerts.newWebhookSchema,
    output: alerts.webhookSchema.extend({ secret: z.string().nullable() }),
  },
  removeWebhook: {
    method: 'DELETE',
    path: '/webhooks/{id}',
    permission: 'administer',
    byTeam: true,
    input: z.object({ id }),
    output: emptySchema,
  },
  testWebhook: {
    method: 'POST',
    path: '/webhooks/{id}/test',
    permission: 'operate',
    byTeam: true,
    input: z.object({ id }),
    output: alerts.deliverySchema,
  },
  listDeliveries: {
    method: 'GET',
    path: '/deliveries',
    permission: 'operate',
    byTeam: true,
    input: emptySchema,
    output: listOf(alerts.deliverySchema),
  },
  getSample: {
    method: 'GET',
    path: '/sample',
    permission: 'read',
    input: emptySchema,
    output: sample,
  },
  startSample: {
    method: 'POST',
    path: '/sample',
    permission: 'operate',
    input: emptySchema,
    output: sample,
  },
  sendSampleConversations: {
    method: 'POST',
    path: '/sample/conversations',
    permission: 'operate',
    input: z.object({ skill: name }),
    output: z.object({ conversations: z.int() }),
  },
  removeSample: {
    method: 'DELETE',
    path: '/sample',
    permission: 'operate',
    input: emptySchema,
    output: emptySchema,
  },
} as const satisfies Operations;
