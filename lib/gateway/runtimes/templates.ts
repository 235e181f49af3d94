// What the templates of HTTP skills and MCP servers share.
import { placeholdersIn } from '@/lib/domain/skill/remote';
import { type SecretHolder, storedSecrets } from '@/lib/platform/stored-secrets';
import { textOrJson } from '@/lib/util/json';
import type { RunRequest, RunResult } from './handler-protocol';
import { variableOf } from './process';
import { userRequired } from './run-results';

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
  return userRequired(message);
}

/** The value of each secret that a holder names: its team's, or else the install's, or else the server's variable. */
export function readSecretValues(holder: SecretHolder): Record<string, string> {
  const { values, error } = storedSecrets.grantedTo(holder, []);
  if (error) throw new Error(error);
  return Object.fromEntries(
    holder.secrets.map((name) => {
      const value = Object.hasOwn(values, name) ? values[name] : variableOf(name);
      if (value) return [name, value];
      throw new Error(
        `The secret ${name} is not set, or is a setting of SkillOps itself. An admin can store it under Settings, Secrets.`,
      );
    }),
  );
}
