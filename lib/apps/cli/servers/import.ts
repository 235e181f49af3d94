import { readFile } from 'node:fs/promises';
import { createInterface } from 'node:readline/promises';
import { formatLine } from '@/lib/apps/cli/output';
import { connect } from '@/lib/apps/cli/remote/connect';
import { type ImportedUpstream, MAX_CONFIG_CHARS } from '@/lib/control/sources/mcp/schema';
import { describeAddress } from '@/lib/domain/skill/command-line';
import { readSettings } from '@/lib/platform/settings';
import { decodeText } from '@/lib/util/decode-text';
import { CommandError, messageOf } from '@/lib/util/errors';

interface ImportServersOptions {
  only?: string[];
  preview?: boolean;
  yes?: boolean;
  team?: string;
  url?: string;
  json?: boolean;
}

const STATUS: Record<ImportedUpstream['status'], string> = {
  ready: 'ready',
  disabled: 'switched off in the file',
  exists: 'there is a server of this name already',
  invalid: 'cannot be read',
  added: 'added',
  needs_account: 'added; connect an account for it in the console, under Connect',
  failed: 'failed',
};

function describe(server: ImportedUpstream, withAddress: boolean): string {
  const { name, name_in_file, status, address, stores, missing, problem, notes, review_id } = server;
  const details = [
    ...(address ? describeAddress(address) : []),
    stores.length ? `Its credentials become the secrets ${stores.join(', ')}.` : '',
    ...missing.map((secret) => `${secret} is not set. Store it first: skillops secrets set ${secret}`),
    ...notes,
  ];
  const lines = [...(withAddress ? details : []), problem, review_id && `Its tools wait in the review ${review_id}.`];
  const title = `${name}${name === name_in_file ? '' : ` (${name_in_file})`}: ${STATUS[status]}`;
  return [title, ...lines.filter(Boolean).map((line) => `  ${line}`)].map(formatLine).join('\n');
}

async function readContent(file: string): Promise<string> {
  const bytes = await readFile(file).catch((error) => {
    throw new CommandError(`${file} cannot be read: ${messageOf(error)}`);
  });
  const content = decodeText(bytes);
  if (content === null) throw new CommandError(`${file} is not UTF-8 text. Save it as UTF-8.`);
  if (content.length > MAX_CONFIG_CHARS) throw new CommandError(`${file} is over ${MAX_CONFIG_CHARS / 2 ** 20} MB.`);
  return content;
}

async function agrees(question: string): Promise<boolean> {
  if (!process.stdin.isTTY) throw new CommandError('Nothing was added. Read the list, then run this again with --yes.');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return /^y(es)?$/i.test((await terminal.question(question).finally(() => terminal.close())).trim());
}

export async function importServers(file: string, options: ImportServersOptions): Promise<void> {
  const { only, team, json } = options;
  const content = await readContent(file);
  const { call, label } = await connect(readSettings(), options.url);
  const all = (await call('importUpstreams', { content, team })).servers;
  const isNamed = (server: ImportedUpstream, name: string): boolean =>
    [server.name, server.name_in_file].includes(name);
  const unknown = only?.find((name) => !all.some((server) => isNamed(server, name)));
  if (unknown) throw new CommandError(`${file} has no server named ${unknown}.`);
  const servers = all.filter((server) => only?.some((name) => isNamed(server, name)) ?? true);
  const print = json ? console.error : console.log;
  if (!(json && options.preview)) for (const server of servers) print(describe(server, true));

  const picked = options.preview
    ? []
    : servers.filter(({ status }) => status === 'ready' || (only && status === 'disabled'));
  const question = `\nAdd ${picked.map(({ name }) => name).join(', ')} to ${label}? Their commands will run there. [y/N] `;
  if (picked.length && (options.yes || (await agrees(question)))) {
    print();
    // One request each, because a program may take a minute to start.
    for (const server of picked) {
      const answer = await call('importUpstreams', { content, team, pick: [server.id] }).then(
        (result) => result.servers.find(({ id }) => id === server.id),
        (error) => ({ status: 'failed', problem: messageOf(error) }),
      );
      print(describe(Object.assign(server, answer), false));
    }
  }
  if (json) console.log(JSON.stringify({ servers }, null, 2));
  if (servers.some(({ status }) => status === 'invalid' || status === 'failed')) process.exitCode = 1;
}
