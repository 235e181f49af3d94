import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { addKey } from '@/lib/testing/people';
import { ship } from '@/lib/testing/releases';
import { scriptedCommand } from '@/lib/testing/scripted-upstream';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { plainCallIn } from './plain-call';

const VERSION = 'io.modelcontextprotocol/protocolVersion';
const CAPABILITIES = 'io.modelcontextprotocol/clientCapabilities';
/** The SDK takes this as JSON, and `plainCallIn` does not. */
const FOR_THE_SDK = { 'content-type': 'application/json; path=sdk' };
const text = { type: 'text', text: '你好' };

let server: TestServer;
let key: Record<string, string>;
beforeAll(async () => {
  server = await startServer({
    skills: {
      ...skillFiles('give', { parameters: { value: { type: 'array' } } }, 'export default ({ value }) => value[0];'),
      ...skillFiles('report', {}, 'export default (_, ctx) => { ctx.progress(1, 2); return "done"; };'),
    },
  });
  await ship(
    server,
    (await server.api('POST', '/upstreams', { name: 'up', command: scriptedCommand() })).body.reviews[0].id,
  );
  ({ headers: key } = await addKey(server, 'agent'));
});
afterAll(() => server.stop());

const act = (input) => ({ params: { name: 'act', arguments: input } });
const give = (value) => ({ params: { name: 'give', arguments: { value: [value] } } });
const withMeta = (_meta) => ({ params: { ...give('ok').params, _meta } });

const PLAIN = [
  give('text'),
  give({ a: [1] }),
  give([1, 2]),
  give({ content: [{ type: 'image', data: 'AAAA', mimeType: 'image/png', unknown: 1 }] }),
  { params: { name: 'give', arguments: { value: 7, other: true } } },
  { params: { name: 'missing' } },
  { ...give(1), id: 'a text' },
  { params: { name: 'search_skills', arguments: { query: 7 } }, query: '?mode=search' },
  { params: { name: 'call_skill', arguments: { name: 'give', input: { value: [1] } } }, query: '?mode=search' },
  withMeta({ subject: 'one', user: 'two', own: { a: 1 } }),
  withMeta({ dry_run: true }),
  withMeta({ timeout_ms: 'soon' }),
  act({ reply: { result: { content: [text], _meta: { own: 1 } } } }),
  act({ reply: { result: { content: [text], isError: true } } }),
  act({ reply: { result: { content: [{ ...text, annotations: { priority: 1 } }], more: 1 } } }),
  act({ literal: '{"content":[],"structuredContent":{"id":12345678901234567890}}' }),
  ...[-32602, -32002, -32042, -32021].map((code) => ({
    ...act({ reply: { error: { code, message: 'No.', data: { a: 1 } } } }),
    query: '?errors=server',
  })),
];
const UNUSUAL = [
  { ...give(1), id: 1.5 },
  { ...give(1), id: null },
  { ...give(1), jsonrpc: '1.0' },
  { ...give(1), more: 1 },
  { params: { name: 7 } },
  { params: { name: 'give', arguments: [] } },
  { params: { name: 'give', arguments: null } },
  { params: { name: 'give', arguments: JSON.parse('{"__proto__":{},"value":[1]}') } },
  { params: { ...give(1).params, requestState: 'old' } },
  { params: { ...give(1).params, task: {} } },
  withMeta({ progressToken: {} }),
  withMeta({ [VERSION]: '2099-01-01' }),
  withMeta({ [CAPABILITIES]: 7 }),
  { ...give(1), headers: { 'mcp-protocol-version': '2025-01-01' } },
];

describe.each(['2025-11-25', '2026-07-28'])('a tool call in %s', (version) => {
  const isLegacy = version < '2026';
  function requestOf({ query = '', headers, ...fields }) {
    const params = isLegacy
      ? fields.params
      : { ...fields.params, _meta: { [VERSION]: version, [CAPABILITIES]: {}, ...fields.params._meta } };
    const usual = {
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      'mcp-protocol-version': version,
      ...(isLegacy ? { 'mcp-session-id': 'a.b.0' } : { 'mcp-method': 'tools/call', 'mcp-name': String(params.name) }),
    };
    const body = { jsonrpc: '2.0', id: 1, method: 'tools/call', ...fields, params };
    return { query, body, headers: { ...usual, ...key, ...headers } };
  }

  async function answerTo({ query, body, headers }, more = {}) {
    const init = { method: 'POST', headers: { ...headers, ...more }, body: JSON.stringify(body) };
    const response = await fetch(`${server.url}/mcp${query}`, init);
    const steady = (await response.text())
      .replace(/"(trace_id|span_id|latency_ms)":[^,}]+/g, '"$1":0')
      .replace(/:(\d{17,})/g, ':"long $1"');
    const messages = (steady.match(/^(data: )?\{.*/gm) ?? []).map((line) => JSON.parse(line.replace(/^data: /, '')));
    return { status: response.status, type: response.headers.get('content-type'), messages };
  }

  const progress = { params: { name: 'report', _meta: { progressToken: 'p' } } };
  const ofEra = isLegacy
    ? [{ ...give(1), headers: { accept: 'application/json' } }]
    : [progress, { ...give(1), headers: { 'mcp-name': 'act' } }, { ...give(1), headers: { 'mcp-method': 'ping' } }];

  it('gets the same answer with and without the SDK', async () => {
    for (const request of [...PLAIN, ...(isLegacy ? [progress] : [])].map(requestOf)) {
      const label = JSON.stringify(request.body);
      expect(plainCallIn(request.body, request.headers), label).toBeDefined();
      expect(plainCallIn(request.body, { ...request.headers, ...FOR_THE_SDK })).toBeUndefined();
      const answer = await answerTo(request);
      expect(answer.messages.at(-1).id, label).toBe(request.body.id);
      expect(answer, label).toEqual(await answerTo(request, FOR_THE_SDK));
    }
  });

  if (!isLegacy)
    it('goes on in the SDK after a question', async () => {
      const page = { mode: 'url', url: 'https://example.com/pay', message: 'Pay.', elicitationId: '1' };
      const reply = { error: { code: -32042, message: 'Pay first.', data: { elicitations: [page] } } };
      const params = { ...act({ reply }).params, _meta: { [CAPABILITIES]: { elicitation: { url: {} } } } };
      const first = requestOf({ params });
      expect(plainCallIn(first.body, first.headers)).toBeDefined();
      const { requestState } = (await answerTo(first)).messages[0].result;
      const inputResponses = { url_0: { action: 'decline' } };
      const { messages } = await answerTo(requestOf({ params: { ...params, requestState, inputResponses } }));
      expect(messages[0].result.content[0].text).toContain('did not open the page');
      // The second round must name the same request, in which a missing field differs from an undefined one.
      const bare = requestOf({ params: { name: 'act' } });
      expect(plainCallIn(bare.body, bare.headers).params).not.toHaveProperty('arguments');
    });

  it('is left to the SDK if anything in it is unusual', () => {
    for (const { body, headers } of [...UNUSUAL, ...ofEra].map(requestOf))
      expect(plainCallIn(body, headers), JSON.stringify(body)).toBeUndefined();
  });

  it('runs once, though the SDK writes its answer', async () => {
    const trace_id = `once-${version}`;
    const { params } = give({ content: [{ type: 'image', data: 'AAAA', mimeType: 'image/png' }] });
    const { messages } = await answerTo(requestOf({ params: { ...params, _meta: { trace_id } } }));
    expect(messages[0].result.content[0].type).toBe('image');
    expect((await server.api('GET', `/traces/${trace_id}`)).body.spans).toHaveLength(1);
  });
});
