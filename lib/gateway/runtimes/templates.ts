// What the templates of HTTP skills and MCP servers share.

import { placeholdersIn } from '@/lib/domain/skill/remote';
import { textOrJson } from '@/lib/util/json';
import type { RunRequest, RunResult } from './handler-protocol';
import { failure } from './remote-results';

/** An argument that cannot stand where the template puts it. */
export class InvalidArgument extends Error {}

export const inUrl = (value: unknown): string => encodeURIComponent(textOrJson(value).toWellFormed());
export const inHeader = (value: unknown): string => textOrJson(value).replace(/[^ -~]+/gu, inUrl);

/** The value of each of `CONTEXT_PLACEHOLDERS`. */
export const contextValues = ({ user, subject, traceId }: RunRequest): Record<string, string | null> => ({
  'ctx.user': user ?? null,
  'ctx.subject': subject ?? traceId,
});

/** Refuses a call with no end user if the template reads one. Without the value, a service might answer for all users. */
export function refuseWithoutUser(template: unknown, values: Record<string, unknown>): RunResult | null {
  if (values['ctx.user'] !== null || !placeholdersIn(template).includes('ctx.user')) return null;
  const message = 'This skill acts for an end user, and the call names none. Send `user` or the header SkillOps-User.';
  const hint = 'Nothing was run, and no other arguments will help. Tell the user that this is unavailable.';
  return failure('refused', message, { reason: 'USER_REQUIRED', hint, started: false });
}
