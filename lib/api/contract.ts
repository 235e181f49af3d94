import { z } from 'zod';
import { jsonObject } from '@/lib/util/json';
import { emptySchema } from '@/lib/util/zod-fields';
import { accessOperations } from './operations/access';
import { approvalOperations } from './operations/approvals';
import { auditOperations } from './operations/audit';
import { callOperations } from './operations/calls';
import { connectOperations } from './operations/connect';
import { editorOperations } from './operations/editor';
import { endUserOperations } from './operations/end-users';
import { evalOperations } from './operations/evals';
import { functionOperations } from './operations/functions';
import { healthOperations } from './operations/health';
import { keyOperations } from './operations/keys';
import { laptopOperations } from './operations/laptops';
import { missOperations } from './operations/misses';
import type { Operations } from './operations/operation';
import { recoveryOperations } from './operations/recovery';
import { reviewOperations } from './operations/reviews';
import { rolloutOperations } from './operations/rollouts';
import { routingOperations } from './operations/routing';
import { secretOperations } from './operations/secrets';
import { skillOperations } from './operations/skills';
import { teamOperations } from './operations/teams';

export { isInstallWide, type Operation } from './operations/operation';

export const API_BASE = '/api/v1';
/** Asks for an answer's texts in this language. `Accept-Language` is ignored, since programs send it unasked. */
export const LANGUAGE_HEADER = 'skillops-language';

/** The operations by subject, in the order of the reference. */
export const SECTIONS = {
  calls: { ...callOperations, ...laptopOperations, ...endUserOperations },
  approvals: approvalOperations,
  routing: routingOperations,
  skills: skillOperations,
  reviews: { ...editorOperations, ...reviewOperations },
  rollouts: rolloutOperations,
  evals: { ...missOperations, ...evalOperations },
  health: healthOperations,
  recovery: recoveryOperations,
  connect: { ...connectOperations, ...functionOperations, ...secretOperations },
  access: { ...accessOperations, ...keyOperations, ...teamOperations, ...auditOperations },
};

/** Every operation of the API. The server's routes, the OpenAPI file and the clients are made from it. */
export const operations = {
  ...SECTIONS.calls,
  ...SECTIONS.approvals,
  ...SECTIONS.routing,
  ...SECTIONS.skills,
  ...SECTIONS.reviews,
  ...SECTIONS.rollouts,
  ...SECTIONS.evals,
  ...SECTIONS.health,
  ...SECTIONS.recovery,
  ...SECTIONS.connect,
  ...SECTIONS.access,
  getOpenApi: { method: 'GET', path: '/openapi.json', permission: 'list', input: emptySchema, output: jsonObject },
} as const satisfies Operations;

export type OperationId = keyof typeof operations;
/** What a client sends. */
export type RequestOf<Id extends OperationId> = z.input<(typeof operations)[Id]['input']>;
export type OutputOf<Id extends OperationId> = z.output<(typeof operations)[Id]['output']>;

/** The body of every refusal, sent as `application/problem+json`. */
export const refusalSchema = z.object({
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  /** Stable, for programs and translations. */
  code: z.string(),
  /** Names the sentence in `detail`, and the values in that sentence. */
  detail_code: z.string().optional(),
  detail_params: jsonObject.optional(),
  errors: z.array(z.object({ path: z.string(), message: z.string() })).optional(),
});
