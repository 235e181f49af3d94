import { formatLine, formatTable } from '@/lib/apps/cli/output';
import { connect } from '@/lib/apps/cli/remote/connect';
import { type ChangedSecret, SECRET_NAME, type SecretUses } from '@/lib/control/secrets/schema';
import { readSettings } from '@/lib/platform/settings';
import { CommandError } from '@/lib/util/errors';
import { readSecretValue } from './read-value';

interface SecretOptions {
  url?: string;
  team?: string;
  json?: boolean;
}

function describeUses({ skills, proposed, mcp_servers, every_skill }: SecretUses): string {
  const users = [
    ...(every_skill ? ['every skill'] : skills),
    ...proposed.map((name) => `${name} (proposed)`),
    ...mcp_servers.map((name) => `${name} (MCP server)`),
  ];
  return users.length ? `used by ${users.join(', ')}` : 'not used';
}

function print(data: object, lines: string[][], warnings: unknown[], { json }: SecretOptions): void {
  console.log(json ? JSON.stringify(data, null, 2) : formatTable(lines));
  for (const warning of warnings) console.error(formatLine(`warning: ${warning}`));
}

const titleOf = ({ name, team }: ChangedSecret): string => (team ? `${name} of the team ${team}` : name);

export async function setSecret([name = '', ...more]: string[], options: SecretOptions): Promise<void> {
  // Neither argument is repeated or sent, since it may hold the value.
  if (more.length || !SECRET_NAME.test(name))
    throw new CommandError(
      "Give only the secret's name, such as SHOP_API_KEY. Type its value when asked, or pipe it in: an argument would stay in your shell's history.",
    );
  const { call, label } = await connect(readSettings(), options.url);
  const secret = await call('setSecret', { name, team: options.team, value: await readSecretValue(name) });
  const line = `Stored ${titleOf(secret)} on ${label}. It is ${describeUses(secret.used_by)}.`;
  print(secret, [[line]], secret.warnings ?? [], options);
}

export async function listSecrets(options: SecretOptions): Promise<void> {
  const list = await (await connect(readSettings(), options.url)).call('listSecrets', {});
  const lines = [
    ...list.items.map(({ name, team, readable, updated_at, used_by }) => [
      name,
      team ?? '',
      readable ? `set ${updated_at.slice(0, 10)}` : 'UNREADABLE',
      describeUses(used_by),
    ]),
    ...list.missing.map(({ name, team, used_by }) => [name, team ?? '', 'NOT SET', describeUses(used_by)]),
  ];
  print(list, lines.length ? lines : [['No secrets are stored.']], list.key.problem ? [list.key.problem] : [], options);
}

export async function removeSecret(name: string, options: SecretOptions): Promise<void> {
  const { call, label } = await connect(readSettings(), options.url);
  const secret = await call('removeSecret', { name, team: options.team });
  print(secret, [[`Removed ${titleOf(secret)} from ${label}.`]], secret.warnings ?? [], options);
}
