// Connects the MCP clients of real coding agents to a server on loopback: with a key, with a wrong key, and by signing in.
// No model is asked, so it needs no account and no network.
//
//   npx tsx bench/coding-agents.ts PATH/TO/claude PATH/TO/codex

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { packagePath } from '@/lib/platform/paths';
import { makeFolder } from '@/lib/testing/files';
import { consent } from '@/lib/testing/mcp-sign-in';
import { addKey, addPerson } from '@/lib/testing/people';
import { startServer } from '@/lib/testing/server';

const TIMEOUT_MS = 60_000;
const IN_TERMINAL = 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))';
const [claude, codex] = process.argv.slice(2).map((program) => path.resolve(program));
if (!claude || !codex) throw new Error('Give the paths of claude and codex.');

const server = await startServer({ program: packagePath('bin/skillops.js') });
const { key } = await addKey(server, 'agent');
const person = await addPerson(server, 'author', 'author@example.com');

/** The agents do not print what they have listed, so a relay counts the tools in each answer. */
let listed = 0;
const relay = createServer((incoming, outgoing) => {
  const { method, headers, url } = incoming;
  const forwarded = request(server.url + url, { method, headers }, (answer) => {
    let text = '';
    answer.on('data', (chunk) => {
      text += chunk;
      listed = Math.max(listed, text.split('"inputSchema"').length - 1);
    });
    answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers));
  });
  incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
});
await once(relay.listen(0, '127.0.0.1'), 'listening');
const url = `http://127.0.0.1:${(relay.address() as AddressInfo).port}/mcp`;

interface RunOptions {
  /** What to type, and the output after which the input ends. */
  conversation?: { input: string; until: RegExp };
  /** `claude mcp login` needs a terminal. */
  inTerminal?: boolean;
}

/** Gives a function that runs the program in one empty home. If it prints a sign-in page, the person allows it. */
function inEmptyHome(program: string, variables = {}) {
  const HOME = makeFolder();
  const PATH = `${path.dirname(process.execPath)}:/usr/bin:/bin`;
  const env = {
    HOME,
    PATH,
    BROWSER: 'true',
    DO_NOT_TRACK: '1',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    ...variables,
  };
  return async (args: string[], { conversation, inTerminal }: RunOptions = {}): Promise<void> => {
    const options = { cwd: HOME, env: env as unknown as NodeJS.ProcessEnv, timeout: TIMEOUT_MS };
    const child = inTerminal
      ? spawn('python3', ['-c', IN_TERMINAL, program, ...args], options)
      : spawn(program, args, options);
    let output = '';
    let hasAnswered = false;
    const read = (chunk: Buffer): void => {
      output += chunk;
      const page = /(http:[!-~]+\/oauth2\/authorize\?[!-~]+)[^!-~]/.exec(output)?.[1];
      if (page && !hasAnswered) consent(person.headers, page).then(fetch).catch(console.error);
      hasAnswered = Boolean(page);
      if (conversation?.until.test(output)) child.stdin.end();
    };
    for (const stream of [child.stdout, child.stderr]) stream.on('data', read);
    if (conversation) child.stdin.write(conversation.input);
    const [code] = await once(child, 'close');
    const lines = stripVTControlCharacters(output).trim().split('\n');
    console.log(`$ ${path.basename(program)} ${args.join(' ')} (exit ${code})`.replace(key, 'KEY'));
    for (const line of lines) console.log(`    ${line.replace(key, 'KEY').slice(0, 400)}`);
  };
}

async function tryClaude(token?: string): Promise<void> {
  const run = inEmptyHome(claude as string);
  const header = token ? ['--header', `Authorization: Bearer ${token}`] : [];
  await run(['mcp', 'add', '--transport', 'http', 'skillops', url, ...header]);
  if (!token) await run(['mcp', 'login', 'skillops'], { inTerminal: true });
  await run(['mcp', 'list']);
}

async function tryCodex(token?: string): Promise<void> {
  const run = inEmptyHome(codex as string, { SKILLOPS_KEY: token });
  await run(['mcp', 'add', 'skillops', '--url', url, ...(token ? ['--bearer-token-env-var', 'SKILLOPS_KEY'] : [])]);
  await run(['mcp', 'list']);
  // `codex mcp list` only reads the settings. Its app server connects.
  const messages = [
    { id: 1, method: 'initialize', params: { clientInfo: { name: 'bench', version: '1' } } },
    { method: 'initialized' },
    { id: 2, method: 'mcpServerStatus/list', params: {} },
  ];
  await run(['app-server'], {
    conversation: { input: messages.map((one) => `${JSON.stringify(one)}\n`).join(''), until: /"id":2/ },
  });
}

const results = [];
try {
  for (const program of [claude, codex]) await inEmptyHome(program)(['--version']);
  for (const [agent, connect] of Object.entries({ claude: tryClaude, codex: tryCodex }))
    for (const [way, token] of Object.entries({ key, 'wrong key': 'sko_wrong', 'sign-in': undefined })) {
      listed = 0;
      await connect(token);
      results.push({ agent, way, tools: listed });
    }
} finally {
  relay.close().closeAllConnections();
  await server.stop();
}
console.table(results);
if (results.some(({ way, tools }) => tools > 0 === (way === 'wrong key'))) process.exitCode = 1;
