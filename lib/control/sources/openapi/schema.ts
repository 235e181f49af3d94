import { z } from 'zod';
import { SECRET_NAME } from '@/lib/control/secrets/schema';
import { msg } from '@/lib/util/message';
import { zodMessage } from '@/lib/util/zod-errors';
import { localizable, text } from '@/lib/util/zod-fields';

export const OPENAPI_LIMITS = { bytes: 32 * 2 ** 20, operations: 5000, seconds: 120, megabytes: 1024 };

function isPlainUrl(value: string): boolean {
  const url = URL.canParse(value) ? new URL(value) : null;
  return /^https?:\/\/[^{}\s]+$/i.test(value) && url !== null && !url.username && !url.password;
}

export const isBaseUrl = (value: string): boolean => isPlainUrl(value) && !/[?#]/.test(value);

const urlSchema = (isValid: typeof isBaseUrl, problem: ReturnType<typeof msg>) =>
  z.string().trim().max(2000).refine(isValid, zodMessage(problem));

export const openApiOptionsSchema = z.object({
  /** Where to download an OpenAPI document, in place of `content`. Only for admins. */
  url: urlSchema(isPlainUrl, msg('openapi.bad_url')).optional(),
  /** Replaces the document's servers, and is remembered for the next import. Null goes back to those servers. */
  base_url: urlSchema(isBaseUrl, msg('openapi.bad_base_url')).nullish(),
  /** Operation ids. By default, every operation. */
  only: z.array(text(1024)).max(OPENAPI_LIMITS.operations).optional(),
  /** Tells this API from others. By default, the document's title. */
  api_name: z.string().trim().pipe(text(100)).optional(),
  /** The secret for a security scheme or a parameter, by that name. Null sends none. It is remembered too. */
  secrets: z
    .record(
      text(256),
      z
        .string()
        .regex(SECRET_NAME, zodMessage(msg('secret.bad_name')))
        .nullable(),
    )
    .optional(),
});

const operationWarningSchema = z.object({
  /** Its wording is `openapi.warnings.KIND`. */
  kind: z.enum(['thin', 'look_alike', 'deprecated', 'shortened', 'credential', 'binary_answer', 'renamed']),
  detail: z.string(),
});

const operationSchema = z.object({
  /** Its `operationId`, or else a name made from its method and path. */
  id: z.string(),
  method: z.string(),
  path: z.string(),
  tags: z.array(z.string()),
  summary: z.string(),
  skill: z.string(),
  /** `waiting` is unchanged since an import that is still in review. */
  change: z.enum(['new', 'changed', 'same', 'waiting', 'unusable']),
  /** An earlier import proposed its skill. */
  imported: z.boolean(),
  /** Why it is unusable. */
  reason: localizable.nullable(),
  /** A call that works today could fail after this change. */
  breaking: z.boolean(),
  /** Where its requests go, as in `https://api.example.com`. */
  host: z.string().nullable(),
  /** `for` names the security scheme or parameter. */
  secrets: z.array(z.object({ for: z.string(), name: z.string() })),
  warnings: z.array(operationWarningSchema),
});

export const openApiResultSchema = z.object({
  api_name: z.string(),
  /** The one that was given or remembered. */
  base_url: z.string().nullable(),
  /** Some operations are unusable because the document names no server for them. */
  needs_base_url: z.boolean(),
  operations: z.array(operationSchema),
  /** The skills whose operations the document no longer has. */
  gone: z.array(z.string()),
});

export type OpenApiOptions = z.infer<typeof openApiOptionsSchema>;
export type OpenApiResult = z.infer<typeof openApiResultSchema>;
export type OperationSummary = z.infer<typeof operationSchema>;
export type OperationWarning = z.infer<typeof operationWarningSchema>;
export type SecretChoices = NonNullable<OpenApiOptions['secrets']>;

export const searchTextOf = ({ id, skill, method, path, tags, summary }: OperationSummary): string =>
  [id, skill, method, path, ...tags, summary].join(' ');

export type RememberedOptions = { base_url: string | null; secrets: SecretChoices };

/** What is stored of the operation that a skill was imported from. */
export interface ImportedOperation {
  api: string;
  id: string;
  /** As in `GET /pets`. */
  route: string;
  /** The document's own server for it. */
  server: string | null;
  /** The options of each import, by the digest of the `remote` that they gave. Those of the version in use are remembered. */
  options: Record<string, RememberedOptions>;
  /** The hashes of every text that the document has had for it. Any other text in the skill was written by a person. */
  wording: string[];
}
