import { homedir, tmpdir } from 'node:os';
import path from 'node:path';
import { IANAZone, SystemZone } from 'luxon';
import { z } from 'zod';
import { CommandError } from '@/lib/util/errors';
import { packagePath } from './paths';

const list = z
  .string()
  .default('')
  .transform((value) => value.split(/[\s,]+/).filter(Boolean));
const count = (min: number, max: number) => {
  const rule = `must be a whole number from ${min} to ${max}`;
  return z.coerce.number(rule).int(rule).min(min, rule).max(max, rule);
};

const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http(s) URL' });

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
const REQUIREMENTS = ['owner', 'schema', 'evals', 'tests'] as const;

export const environmentSchema = z.object({
  PORT: count(0, 65_535).default(3000),
  SKILLOPS_HOST: z.string().default('127.0.0.1'),
  SKILLOPS_PUBLIC_URL: z
    .url({ protocol: /^https?$/, error: 'must be a URL such as https://skills.example.com' })
    .optional(),
  SKILLOPS_ALLOWED_HOSTS: list,
  SKILLOPS_BEHIND_PROXY: z.stringbool('must be true or false').default(false),
  SKILLOPS_CONTROL_URL: httpUrl.optional(),
  DATABASE_URL: z
    .string()
    .regex(/^postgres(ql)?:\/\//, 'must look like postgres://user:password@host:5432/name')
    .optional(),
  SKILLOPS_DATA_DIR: z.string().default('.skillops'),
  SKILLOPS_SKILLS_DIR: z.string().default('skills'),
  SKILLOPS_ADMIN_TOKEN: z.string().optional(),
  SKILLOPS_SECRET_KEY: z.string().optional(),
  SKILLOPS_NEW_SECRET_KEY: z.string().optional(),
  SKILLOPS_OIDC_ISSUER: httpUrl.optional(),
  SKILLOPS_OIDC_CLIENT_ID: z.string().optional(),
  SKILLOPS_OIDC_CLIENT_SECRET: z.string().optional(),
  SKILLOPS_OIDC_ROLE: z
    .enum(['member', 'viewer', 'author', 'operator'], 'must be member, viewer, author or operator')
    .optional(),
  SKILLOPS_OIDC_GROUPS_CLAIM: z.string().default('groups'),
  SKILLOPS_OIDC_SCOPES: list,
  SKILLOPS_OIDC_DOMAINS: list
    .transform((domains) => domains.map((domain) => domain.toLowerCase().replace(/^@/, '')))
    .pipe(z.array(z.string().regex(z.regexes.domain, 'must list domains such as example.com'))),
  SKILLOPS_SKILL_ENV: list,
  SKILLOPS_PYTHON: z.string().optional(),
  SKILLOPS_SANDBOX: z.enum(['off', 'bubblewrap'], 'must be off or bubblewrap').default('off'),
  SKILLOPS_SANDBOX_PATHS: list.pipe(z.array(z.string().startsWith('/', 'must list absolute paths'))),
  SKILLOPS_WEBHOOK_HOSTS: list,
  SKILLOPS_NAME: z.string().max(40, 'must be at most 40 characters').optional(),
  SKILLOPS_REVIEW_REQUIRES: list.pipe(z.array(z.enum(REQUIREMENTS, `may list ${REQUIREMENTS.join(', ')}`))),
  SKILLOPS_EMBEDDINGS: z
    .union([z.enum(['off', 'local']), httpUrl], 'must be off, local or an http(s) URL')
    .default('off'),
  SKILLOPS_EMBEDDINGS_MODEL: z.string().optional(),
  SKILLOPS_EMBEDDINGS_KEY: z.string().optional(),
  SKILLOPS_LLM_URL: httpUrl.optional(),
  SKILLOPS_LLM_MODEL: z.string().optional(),
  SKILLOPS_LLM_KEY: z.string().optional(),
  SKILLOPS_EVAL_MODEL_CALLS: count(0, 10_000).default(0),
  SKILLOPS_TOOL_EXAMPLES: z.stringbool('must be true or false').default(false),
  SKILLOPS_TIMEZONE: z
    .string()
    .refine((zone) => IANAZone.isValidZone(zone), 'must be a zone such as Asia/Shanghai')
    .optional(),
  SKILLOPS_RETENTION_DAYS: count(1, 3650).default(30),
  SKILLOPS_IDEMPOTENCY_HOURS: count(1, 8760).default(24),
  SKILLOPS_APPROVAL_MINUTES: count(1, 43_200).default(1440),
  SKILLOPS_APPROVALS_PER_KEY: count(1, 100_000).default(200),
  SKILLOPS_KEY_RATE: count(1, 1_000_000).default(20_000),
  SKILLOPS_MAX_RUNNERS: count(1, 10_000).default(24),
  SKILLOPS_RUNNER_IDLE_SECONDS: count(1, 86_400).default(120),
  // The log reads this itself, since it is needed before the settings are.
  SKILLOPS_LOG_LEVEL: z.enum(LOG_LEVELS, `must be one of ${LOG_LEVELS.join(', ')}`).optional(),
  SKILLOPS_SPOOL_MB: count(1, 1_000_000).default(256),
});

/** An OpenAI-compatible server. One that has a single model needs no name for it. */
export interface ModelEndpoint {
  url: string;
  model?: string;
  key?: string;
}

export interface OidcSettings {
  issuer: string;
  clientId: string;
  clientSecret?: string;
  /** Given to anyone whom the provider vouches for. Without it, people need an invitation. */
  role: 'member' | 'viewer' | 'author' | 'operator' | null;
  /** If there are any, `role` is only for addresses in these domains. */
  domains: string[];
  /** The claim that lists a person's groups. */
  groupsClaim: string;
  /** Asked for beside `openid`, `email` and `profile`. */
  scopes: string[];
}

export type Settings = ReturnType<typeof readSettings>;

export function readSettings(environment: Record<string, string | undefined> = process.env) {
  const given = Object.entries(environment).map(([name, value]) => [name, value?.trim() || undefined]);
  const { data: env, error } = environmentSchema.safeParse(Object.fromEntries(given));
  if (error)
    throw new CommandError(error.issues.map((issue) => `${String(issue.path[0])} ${issue.message}.`).join(' '));
  const python = env.SKILLOPS_PYTHON ?? null;
  const { SKILLOPS_OIDC_ISSUER: issuer, SKILLOPS_OIDC_CLIENT_ID: clientId, SKILLOPS_OIDC_ROLE: role = null } = env;
  const { SKILLOPS_OIDC_CLIENT_SECRET: clientSecret, SKILLOPS_OIDC_DOMAINS: domains } = env;
  const { SKILLOPS_OIDC_GROUPS_CLAIM: groupsClaim, SKILLOPS_OIDC_SCOPES: scopes } = env;
  if (!issuer !== !clientId)
    throw new CommandError('Set both SKILLOPS_OIDC_ISSUER and SKILLOPS_OIDC_CLIENT_ID, or neither.');
  return {
    port: env.PORT,
    host: env.SKILLOPS_HOST,
    /** The origin at which people reach the console, when that is not the address it listens on. */
    publicUrl: env.SKILLOPS_PUBLIC_URL ? new URL(env.SKILLOPS_PUBLIC_URL).origin : null,
    allowedHosts: env.SKILLOPS_ALLOWED_HOSTS,
    /** One proxy stands in front, so the last address in `X-Forwarded-For` is the client's. */
    behindProxy: env.SKILLOPS_BEHIND_PROXY,
    /** Where a gateway that runs alone sends the requests that are not its own. */
    controlUrl: env.SKILLOPS_CONTROL_URL ?? null,
    databaseUrl: env.DATABASE_URL ?? null,
    dataDir: path.resolve(env.SKILLOPS_DATA_DIR),
    /** Where this process keeps what it shares with no other process of the server, such as its spool. */
    processDir: path.resolve(env.SKILLOPS_DATA_DIR),
    skillsDir: path.resolve(env.SKILLOPS_SKILLS_DIR),
    adminToken: env.SKILLOPS_ADMIN_TOKEN ?? null,
    secretKey: env.SKILLOPS_SECRET_KEY ?? null,
    /** The key that `skillops secrets change-key` changes to. */
    newSecretKey: env.SKILLOPS_NEW_SECRET_KEY ?? null,
    oidc: issuer && clientId ? { issuer, clientId, clientSecret, role, domains, groupsClaim, scopes } : null,
    skillEnv: env.SKILLOPS_SKILL_ENV,
    // Runners have a working folder of their own, so a relative path must be resolved here.
    python: python?.includes('/') ? path.resolve(python) : python,
    sandbox:
      env.SKILLOPS_SANDBOX === 'off'
        ? null
        : {
            read: env.SKILLOPS_SANDBOX_PATHS,
            // The parent of the skills folder and the working folder are where a `.env` is kept.
            hidden: [env.SKILLOPS_DATA_DIR, env.SKILLOPS_SKILLS_DIR, `${env.SKILLOPS_SKILLS_DIR}/..`, '.']
              .concat(packagePath(), homedir(), tmpdir())
              .map((folder) => path.resolve(folder)),
          },
    /** The hosts, beside the chat services, that a team's admin may send alerts to. */
    webhookHosts: env.SKILLOPS_WEBHOOK_HOSTS,
    /** Tells this install from another, such as staging from production. */
    name: env.SKILLOPS_NAME ?? null,
    /** What a skill must have before a change to it can be approved. */
    reviewRequires: env.SKILLOPS_REVIEW_REQUIRES,
    /** Its `url` may be `local`. */
    embeddings:
      env.SKILLOPS_EMBEDDINGS === 'off'
        ? null
        : { url: env.SKILLOPS_EMBEDDINGS, model: env.SKILLOPS_EMBEDDINGS_MODEL, key: env.SKILLOPS_EMBEDDINGS_KEY },
    chat: env.SKILLOPS_LLM_URL
      ? { url: env.SKILLOPS_LLM_URL, model: env.SKILLOPS_LLM_MODEL, key: env.SKILLOPS_LLM_KEY }
      : null,
    /** How many cases the chat model scores in the daily run, with one call for each. */
    evalModelCalls: env.SKILLOPS_EVAL_MODEL_CALLS,
    /** Tool definitions keep their example values, which models tend to copy. */
    toolExamples: env.SKILLOPS_TOOL_EXAMPLES,
    /** Where days and weeks begin. */
    timezone: env.SKILLOPS_TIMEZONE ?? SystemZone.instance.name ?? 'UTC',
    retentionDays: env.SKILLOPS_RETENTION_DAYS,
    idempotencyHours: env.SKILLOPS_IDEMPOTENCY_HOURS,
    /** How long a call waits for a person. */
    approvalMinutes: env.SKILLOPS_APPROVAL_MINUTES,
    /** How many calls of one key or person may wait at once. */
    approvalsPerKey: env.SKILLOPS_APPROVALS_PER_KEY,
    /** Requests a second, for each key on each server. */
    keyRate: env.SKILLOPS_KEY_RATE,
    maxRunners: env.SKILLOPS_MAX_RUNNERS,
    idleMs: env.SKILLOPS_RUNNER_IDLE_SECONDS * 1000,
    spoolBytes: env.SKILLOPS_SPOOL_MB * 2 ** 20,
  };
}

/** The address to print and to put in links. */
export function baseUrlOf({ publicUrl, host, port }: Settings): string {
  const name = ['0.0.0.0', '::'].includes(host) ? 'localhost' : host;
  return publicUrl ?? `http://${name.includes(':') ? `[${name}]` : name}:${port}`;
}
