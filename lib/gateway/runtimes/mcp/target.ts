// Fills the secrets into an MCP server's address.

import { statSync } from 'node:fs';
import { COMMAND_PLACEHOLDER, type McpAddress, variablesInCommand } from '@/lib/domain/skill/mcp-server';
import { PLACEHOLDER, readsContext } from '@/lib/domain/skill/remote';
import { runnerEnvironment } from '@/lib/gateway/runtimes/process';
import type { OAuthServer } from '@/lib/gateway/upstream-accounts';
import { type SecretHolder, storedSecrets } from '@/lib/platform/stored-secrets';
import { mapValues } from '@/lib/util/collections';
import { readSecretValues } from '../templates';

export function httpTarget({ url = '', headers, oauth }: McpAddress, holder: SecretHolder): OAuthServer {
  const secrets = readSecretValues(holder);
  const fill = (template: string): string => template.replace(PLACEHOLDER, (_, name) => secrets[name] ?? '');
  const shared = Object.entries(headers).filter(([, value]) => !readsContext(value));
  return {
    url: new URL(fill(url)).href,
    headers: shared.map(([name, value]) => [name, fill(value)]),
    clientId: oauth?.client_id,
    clientSecret: oauth?.client_secret && fill(oauth.client_secret),
    scope: oauth?.scope,
  };
}

export function programTarget(address: McpAddress, holder: SecretHolder, skillEnv: string[]) {
  const { values, error } = storedSecrets.grantedTo(holder, skillEnv);
  if (error) throw new Error(error);
  // A server is added only if all of its secrets are set. In a stored command, an unknown `{NAME}` may be plain text.
  readSecretValues('server' in holder ? { ...holder, secrets: address.secrets } : holder);
  const env = { ...runnerEnvironment(holder.secrets, skillEnv), ...values };
  const names = variablesInCommand(address);
  const fill = (argument: string): string =>
    argument.replace(COMMAND_PLACEHOLDER, (whole, name) => (names.includes(name) && env[name]) || whole);
  const cwd = address.cwd && fill(address.cwd);
  // Node would say that the program is missing.
  if (cwd && !statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`Its folder ${cwd} does not exist on the SkillOps server.`);
  return { command: (address.command ?? []).map(fill), env: { ...env, ...mapValues(address.env ?? {}, fill) }, cwd };
}
