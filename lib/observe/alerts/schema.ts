import { z } from 'zod';
import { teamNameSchema } from '@/lib/domain/access/team';
import { localeSchema } from '@/lib/observe/reports/schema';
import { jsonObject } from '@/lib/util/json';
import { localizable, text, timestamp } from '@/lib/util/zod-fields';

export const topicSchema = z.enum(['rollback', 'failing', 'review', 'report', 'proof', 'key', 'approval']);
export const formatSchema = z.enum(['json', 'slack', 'feishu', 'dingtalk', 'wecom']);

export const newWebhookSchema = z.object({
  name: z.string().trim().pipe(text(80)),
  url: z
    .string()
    .trim()
    .pipe(z.url({ protocol: /^https?$/ }).max(2000)),
  format: formatSchema.default('json'),
  /** The bot's signing secret, for Feishu or DingTalk. For `json`, one is made. */
  secret: z.string().trim().pipe(text(256)).optional(),
  /** `proof` and `key` must be asked for, so that a receiver that was written for the other topics gets no unknown one. */
  topics: z
    .array(topicSchema)
    .min(1)
    .default(topicSchema.exclude(['proof', 'key']).options),
  locale: localeSchema.default('en'),
  /** With a team, it gets only the alerts about that team's skills, reviews and keys. */
  team: teamNameSchema.nullish(),
});

/** The rest of a chat bot's address is a credential, so only its host is shown. */
export const webhookSchema = newWebhookSchema
  .omit({ url: true, secret: true })
  .extend({ id: z.string(), host: z.string() });

/** The body in the `json` format. */
export const alertSchema = z.object({
  topic: z.enum([...topicSchema.options, 'test']),
  at: timestamp,
  install: z.string().nullable(),
  text: z.string(),
  url: z.string(),
  data: jsonObject,
});

export const deliverySchema = z.object({
  id: z.string(),
  webhook: z.string(),
  alert: alertSchema,
  status: z.enum(['pending', 'delivered', 'failed']),
  attempts: z.int(),
  error: localizable.nullable(),
});

export type AlertTopic = z.infer<typeof topicSchema>;
export type WebhookFormat = z.infer<typeof formatSchema>;
export type NewWebhook = z.infer<typeof newWebhookSchema>;
export type Webhook = z.infer<typeof webhookSchema>;
export type Alert = z.infer<typeof alertSchema>;
export type Delivery = z.infer<typeof deliverySchema>;
