// Follows docs/laptops.md on an empty install, with the real `skills` command, Claude Code and Codex. Claude Code's model
// is a script on loopback, so it needs no account and no network.
//
//   npx tsx bench/laptops.ts PATH/TO/claude PATH/TO/codex

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { zipSync } from 'fflate';
import { hookSettingsFor, installCommandFor } from '@/components/connect/laptops/snippets';
import { packagePath } from '@/lib/platform/paths';
import { run } from '@/lib/testing/cli';
import { makeFolder, writeFiles } from '@/lib/testing/files';
import { addKey } from '@/lib/testing/people';
import { startServer } from '@/lib/testing/server';

const [claude, codex] = process.argv.slice(2).map((program) => path.resolve(program));
if (!claude || !codex) throw new Error('Give the paths of claude and codex.');
const DESCRIPTION = 'Use when asked for release notes.';
const ASKED = 'Please sum up this release';

/** It calls the skill once, and only if Claude Code has listed it. */
const model = createServer(async (request, response) => {
  const body = await text(request);
  if (!request.url?.startsWith('/v1/messages')) return void response.end('{}');
  const calls = body.includes(ASKED) && body.includes(DESCRIPTION) && !body.includes('"tool_result"');
  const [content_block, delta] = calls
    ? [
        { type: 'tool_use', id: 'toolu_1', name: 'Skill', input: {} },
        { type: 'input_json_delta', partial_json: '{"skill":"release-notes"}' },
      ]
    : [
        { type: 'text', text: '' },
        { type: 'text_delta', text: 'Done.' },
      ];
  // Claude Code does not wait for an `async` hook. A real model takes longer than this to follow a skill.
  if (!calls) await sleep(5000);
  const usage = { input_tokens: 1, output_tokens: 1 };
  const events = {
    message_start: { message: { id: crypto.randomUUID(), role: 'assistant', model: 'script', content: [], usage } },
    content_block_start: { index: 0, content_block },
    content_block_delta: { index: 0, delta },
    content_block_stop: { index: 0 },
    message_delta: { delta: { stop_reason: calls ? 'tool_use' : 'end_turn' }, usage },
    message_stop: {},
  };
  response.setHeader('content-type', 'text/event-stream');
  for (const [type, data] of Object.entries(events))
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  response.end();
});
await once(model.listen(0, '127.0.0.1'), 'listening');

const server = await startServer({ skills: {}, program: packagePath('bin/skillops.js') });
const bin = makeFolder();
const programs = {
  claude,
  codex,
  skillops: packagePath('bin/skillops.js'),
  skills: packagePath('node_modules/.bin/skills'),
};
for (const [name, program] of Object.entries(programs)) symlinkSync(program, path.join(bin, name));

async function shell(HOME: string, command: string): Promise<string> {
  const env = {
    HOME,
    PATH: `${bin}:${path.dirname(process.execPath)}:/usr/bin:/bin`,
    DO_NOT_TRACK: '1',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${(model.address() as AddressInfo).port}`,
    ANTHROPIC_API_KEY: 'script',
  } as unknown as NodeJS.ProcessEnv;
  return (await run('sh', ['-c', `${command} </dev/null`], { cwd: HOME, env, timeout: 120_000 })).stdout;
}

try {
  const page = `---\nname: release-notes\ndescription: ${DESCRIPTION}\n---\nList what changed.\n`;
  const author = makeFolder({ 'skills.zip': zipSync({ 'skills/release-notes/SKILL.md': Buffer.from(page) }) });
  const operate = (command: string) =>
    shell(author, `SKILLOPS_KEY=${server.token} skillops ${command} --url ${server.url}`);
  console.log(await operate('import skills.zip'));
  const [{ id }] = (await server.api('GET', '/reviews')).body.items;
  console.log(await operate(`approve ${id} --comment 'In use already.'`), await operate(`release ${id} --percent 100`));
  const [device, hook] = [await addKey(server, 'device'), await addKey(server, 'hook')];

  const results = [];
  for (const installer of ['skills', 'sync'] as const) {
    const home = makeFolder();
    const install = installCommandFor(installer, server.url, device.key).replace(/npx skills\S*/, 'skills');
    const forBoth = installer === 'sync' ? `&& ${install} ~/.agents/skills` : '--yes --agent claude-code codex';
    await shell(home, `${install} ${forBoth}`);
    const codexLists = (await shell(home, 'codex debug prompt-input')).split('/release-notes/SKILL.md').length - 1;
    assert.equal(codexLists, 1);
    for (const sendsPrompt of [false, true]) {
      const settings = hookSettingsFor({ origin: server.url, key: hook.key, installer, sendsPrompt });
      writeFiles(home, { '.claude/settings.json': settings });
      for (const prompt of [ASKED, '/release-notes']) {
        const { session_id } = JSON.parse(await shell(home, `claude --output-format json -p '${prompt}'`));
        const { spans = [] } = (await server.api('GET', `/traces/${session_id}`)).body;
        const [{ version, query } = { version: null, query: null }] = spans;
        results.push({ installer, codexLists, sendsPrompt, prompt, uses: spans.length, version, query });
      }
    }
  }
  console.table(results);
  for (const { installer, sendsPrompt, prompt, uses, version, query } of results) {
    assert.equal(uses, installer === 'skills' && !sendsPrompt && prompt !== ASKED ? 0 : 1);
    assert.deepEqual([version, query], [installer === 'sync' ? '1.0.0' : null, sendsPrompt ? prompt : null]);
  }
  console.log(await operate('report current'));
} finally {
  model.close().closeAllConnections();
  await server.stop();
}
