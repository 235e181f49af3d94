// How an HTTP skill writes its arguments where a template is not enough. The words are those of OpenAPI.

import { z } from 'zod';

export const STYLES = [
  'simple',
  'label',
  'matrix',
  'form',
  'spaceDelimited',
  'pipeDelimited',
  'tabDelimited',
  'deepObject',
  'json',
  'base64',
  'basic',
] as const;

const placementSchema = z.strictObject({
  /** A parameter or a secret. One that the skill no longer has is skipped, so an editor may remove parameters. */
  from: z.string(),
  /** `field` is one field of the body, and `body` is all of it. For `path`, the URL holds `{from}`. */
  in: z.enum(['path', 'query', 'header', 'cookie', 'field', 'body']),
  /** The service's name for it, if that is not `from`. */
  name: z.string().optional(),
  /** `base64` sends the decoded bytes as the body. `basic` makes an Authorization value of `user:password`. */
  style: z.enum(STYLES).optional(),
  /** By default, true for the style `form` only. */
  explode: z.boolean().optional(),
  /** Leaves `/` unescaped in a path, and also `:`, `,` and the like in a query. */
  allow_reserved: z.boolean().optional(),
  /** The type of a part of a multipart body. */
  content_type: z.string().optional(),
});

/** With this, a request has a body only if it has a Content-Type header. Parameters that are not listed are its fields. */
export const encodingSchema = z.strictObject({
  placements: z.array(placementSchema).default([]),
  /** A call that gives no part of the body sends none. */
  optional_body: z.boolean().optional(),
});

export type Placement = z.infer<typeof placementSchema>;
export type Encoding = z.infer<typeof encodingSchema>;

export type BodyFormat = 'json' | 'form' | 'multipart' | 'other';

export function bodyFormatOf(contentType: string): BodyFormat {
  if (/^\s*multipart\/form-data\b/i.test(contentType)) return 'multipart';
  if (/^\s*application\/x-www-form-urlencoded\b/i.test(contentType)) return 'form';
  return /^[^;]*[/+]((x-amz-)?json(-[\d.]+)?)\s*(;|$)/i.test(contentType) ? 'json' : 'other';
}
