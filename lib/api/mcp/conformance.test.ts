import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { packagePath } from '@/lib/platform/paths';
import { run } from '@/lib/testing/cli';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

const text = { type: 'text', text: 'Some text.' };
const image = { type: 'image', mimeType: 'image/png', data: 'AAAA' };
const resource = { type: 'resource', resource: { uri: 'test://embedded', mimeType: 'text/plain', text: 'Embedded.' } };
const answers = (name, ...content) => skillFiles(name, {}, `export default () => (${JSON.stringify({ content })});`);

// The suite imports `fs.globSync`, which Node 20 lacks, for a command that is not run here.
const FS = 'data:text/javascript,export * from "node:fs"; export const globSync = null;';
const HOOK = `export const resolve = (name, context, next) => next(name === 'fs' && context.parentURL.endsWith('conformance/dist/index.js') ? '${FS}' : name, context);`;
const asModule = (code) => `data:text/javascript,${encodeURIComponent(code)}`;
const REGISTER = asModule(`import { register } from 'node:module'; register(${JSON.stringify(asModule(HOOK))});`);

let server: TestServer;
// The suite cannot send a key.
const withKey = createServer((incoming, outgoing) => {
  const headers = { ...incoming.headers, authorization: `Bearer ${server.token}` };
  const onward = request(server.url + incoming.url, { method: incoming.method, headers }, (answer) =>
    answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
  );
  incoming.pipe(onward).on('error', () => outgoing.destroy());
  outgoing.once('close', () => onward.destroy());
});
beforeAll(async () => {
  server = await startServer({
    skills: {
      ...answers('test_simple_text', text),
      ...answers('test_image_content', image),
      ...answers('test_audio_content', { ...image, type: 'audio', mimeType: 'audio/wav' }),
      ...answers('test_embedded_resource', resource),
      ...answers('test_multiple_content_types', text, image, resource),
      ...skillFiles('test_error_handling', {}, "export default () => { throw new Error('It always fails.'); };"),
      ...skillFiles('guide'),
    },
  });
  await once(withKey.listen(0, '127.0.0.1'), 'listening');
});
afterAll(() => server.stop().then(() => withKey.close()));

it.each(['2025-11-25', '2026-07-28'])(
  'passes the official suite for %s, but for the failures that are explained',
  async (revision) => {
    const suite = packagePath('node_modules/@modelcontextprotocol/conformance/dist/index.js');
    const options = [
      '--url',
      `http://127.0.0.1:${withKey.address().port}/mcp`,
      '--requirements',
      revision,
      '--expected-failures',
      packagePath(`lib/api/mcp/expected-failures-${revision}.yaml`),
    ];
    const {
      code = 0,
      stdout,
      stderr,
    } = await run(process.execPath, ['--import', REGISTER, suite, 'server', ...options], { maxBuffer: 2 ** 26 }).catch(
      (error) => error,
    );
    expect(code, stdout.slice(-5000) + stderr).toBe(0);
    expect(stdout).toMatch(/✓ tools-call-simple-text/);
  },
);
