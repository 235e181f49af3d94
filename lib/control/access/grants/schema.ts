import { z } from 'zod';
import { text, timestamp } from '@/lib/util/zod-fields';

export const grantSchema = z.object({
  id: z.string(),
  /** The name that the client gave itself. Nobody has checked it. */
  client: z.string(),
  /** Where the client received its code. */
  redirect_uri: z.string(),
  person: z.object({ id: z.string(), name: z.string(), email: z.string() }),
  created_at: timestamp,
  last_used_at: timestamp.nullable(),
});

/** `request` is the signed query of the consent page's address. */
export const consentRequestSchema = z.object({ request: text(16_384) });

export const consentSchema = grantSchema.pick({ client: true, redirect_uri: true }).extend({
  email: z.string(),
  /** Whether the person may call every skill. If not, they may call only the skills of `teams`. */
  may_call_all: z.boolean(),
  teams: z.array(z.string()),
});

export type Grant = z.infer<typeof grantSchema>;
export type Consent = z.infer<typeof consentSchema>;
