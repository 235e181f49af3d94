// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are the expressions under test

import { once } from 'node:events';
import { createServer } from 'node:net';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { SECRET_IN_RESULT } from '@/lib/domain/call/mask';
import { effectsFolder } from '@/lib/testing/effects';
import { addPerson } from '@/lib/testing/people';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

// Node loads `fetch` on first use, which must not count against a call's time.
const MOODY = `new Headers();
export default async ({ mode, url }) => {
  if (mode === 'hang') await new Promise(() => {});
  if (mode === 'fetch') await fetch(url);
  if (mode === 'bug') throw new TypeError('oops');
  if (mode === 'passing') throw Object.assign(new Error('busy'), { retryable: true });
  if (mode === 'coded') throw Object.assign(new Error('no such order'), { code: 'NO_ORDER', hint: 'Check it.' });
  return 'fine';
};
export const validate = ({ mode }) => (mode === 'refuse' ? 'No.' : undefined);`;
const PYTHON = 'import urllib.request\ndef run(url):\n    urllib.request.urlopen(url)\n';
const quick = { timeout_ms: 1500 };
const effects = effectsFolder();

let server: TestServer;
let [closed, dropping] = ['', ''];
const dropper = createServer((socket) => socket.once('data', () => socket.resetAndDestroy()));
beforeAll(async () => {
  const gone = createServer().listen(0, '127.0.0.1');
  await Promise.all([once(gone, 'listening'), once(dropper.listen(0, '127.0.0.1'), 'listening')]);
  [closed, dropping] = [gone, dropper].map((one) => `http://127.0.0.1:${one.address().port}`);
  gone.close();
  const amount = { amount: { type: 'number' }, order_id: { type: 'string' } };
  const skills = [
    skillFiles('read', { ...quick, read_only: true, fallback_message: 'Say that it is down.' }, MOODY),
    skillFiles('write', { ...quick, fallback: 'spare' }, MOODY),
    skillFiles('charge', { ...quick, idempotent: true, fallback: 'invoice' }, MOODY),
    skillFiles('patient', { read_only: true, retries: 4, retry_delay_ms: 1 }, MOODY),
    skillFiles('order_query', { retries: 4 }, MOODY),
    skillFiles('invoice', {}, "export default () => 'invoiced';"),
    skillFiles('probed', { read_only: true }, MOODY),
    skillFiles('covered', { ...quick, read_only: true, fallback: 'spare' }, MOODY),
    skillFiles('spare', { read_only: true, parameters: { mode: { type: 'string' } } }, ECHO),
    skillFiles('snake', { read_only: true, parameters: { url: { type: 'string' } } }, PYTHON),
    skillFiles(
      'leaky',
      { read_only: true, secrets: ['CACHE_KEY'] },
      `export default () => { throw Object.assign(new Error('busy'), { retryable: true }); };
      export const fallback = () => process.env.CACHE_KEY;`,
    ),
    skillFiles('narrow', { read_only: true, max_concurrency: 1 }, effects.handler('narrow')),
    skillFiles(
      'outer',
      { read_only: true, dependencies: ['read', 'write'] },
      'export default ({ name, ...input }, ctx) => ctx.call(name, input);',
    ),
    skillFiles(
      'order',
      { read_only: true, parameters: { order_id: { type: 'string' } } },
      'export default ({ order_id }) => ({ status: order_id });',
    ),
    skillFiles(
      'refund',
      {
        parameters: amount,
        dependencies: ['order'],
        preconditions: [
          'Be polite.',
          '${input.amount <= 100} Over 100 needs a manager.',
          { rule: '${order.status == "delivered"}', message: 'Not delivered.' },
        ],
        success_criteria: ['${result.amount > 0} Nothing was paid.'],
      },
      ECHO,
    ),
  ];
  server = await startServer({ skills: Object.assign({}, ...skills), env: { ...effects.env, CACHE_KEY: 'hush-hush' } });
});
afterAll(() => server.stop().then(() => dropper.close()));

async function traced(skill, input, more?) {
  const envelope = await server.execute(skill, input, more);
  const { spans } = (await server.api('GET', `/traces/${envelope.trace_id}`)).body;
  return {
    ...envelope,
    code: envelope.error?.code,
    attempts: spans.filter(({ kind }) => kind === 'attempt').length || 1,
  };
}

describe('retries and fallbacks', () => {
  it.each([
    ['read', 'hang', { code: 'EXTERNAL_TIMEOUT', attempts: 3, error: { hint: 'Say that it is down.' } }],
    ['read', 'passing', { code: 'EXECUTION_FAILED', attempts: 3 }],
    ['read', 'fetch', { code: 'NETWORK_UNAVAILABLE', attempts: 3 }],
    ['patient', 'fetch', { code: 'NETWORK_UNAVAILABLE', attempts: 5 }],
    ['order_query', 'fetch', { code: 'NETWORK_UNAVAILABLE', attempts: 1 }],
    ['read', 'bug', { code: 'EXECUTION_FAILED', attempts: 1, error: { hint: 'Say that it is down.' } }],
    ['read', 'coded', { attempts: 1, error: { reason: 'NO_ORDER', hint: 'Check it.' } }],
    ['read', 'refuse', { code: 'VALIDATE_FAILED', attempts: 1 }],
    ['covered', 'hang', { ok: true, fallback: true, attempts: 3, data: { mode: 'hang' } }],
    ['write', 'hang', { code: 'OUTCOME_UNKNOWN', attempts: 1, fallback: false }],
    ['write', 'passing', { attempts: 1 }],
    ['write', 'fetch', { ok: true, fallback: true, attempts: 1 }],
  ])('%s, when it does %s', async (skill, mode, expected) => {
    expect(await traced(skill, { mode, url: closed })).toMatchObject(expected);
  });

  it("knows Python's network errors, and that a write which was cut off may have arrived", async () => {
    expect((await traced('snake', { url: closed })).code).toBe('NETWORK_UNAVAILABLE');
    expect((await traced('snake', { url: dropping })).code).toBe('NETWORK_UNAVAILABLE');
    expect((await traced('write', { mode: 'fetch', url: dropping })).code).toBe('OUTCOME_UNKNOWN');
  });

  it('offers read_only to a write of unknown outcome only if it is named like a read', async () => {
    const errorOf = async (name) => (await server.execute(name, { mode: 'fetch', url: dropping })).error;
    expect(await errorOf('order_query')).toMatchObject({
      code: 'OUTCOME_UNKNOWN',
      message: expect.stringContaining('read_only: true'),
    });
    expect((await errorOf('write')).message).not.toContain('read_only');
  });

  it('does not retry again what a dependency has retried, or give it a stand-in for a write', async () => {
    expect(await traced('outer', { name: 'read', mode: 'passing' })).toMatchObject({ ok: false, attempts: 3 });
    expect((await traced('outer', { name: 'write', mode: 'fetch', url: closed })).code).toBe('NETWORK_UNAVAILABLE');
  });

  it("masks a secret in the answer of a handler's own fallback, and warns of it once", async () => {
    const { data, warnings, trace_id } = await server.execute('leaky');
    expect({ data, warnings }).toEqual({ data: '[masked]', warnings: [SECRET_IN_RESULT] });
    const { spans } = (await server.api('GET', `/traces/${trace_id}`)).body;
    expect(spans.filter(({ kind }) => kind !== 'attempt')).toMatchObject([
      { kind: 'call', output: '[masked]', warnings: [SECRET_IN_RESULT] },
      { kind: 'fallback', output: '[masked]', warnings: [] },
    ]);
  });

  it('does not let another skill write after an idempotent write that may have been made', async () => {
    const { code, trace_id } = await traced('charge', { mode: 'fetch', url: dropping });
    const { spans } = (await server.api('GET', `/traces/${trace_id}`)).body;
    expect([code, spans.map(({ skill }) => skill)]).toEqual(['NETWORK_UNAVAILABLE', ['charge']]);
    expect(await traced('charge', { mode: 'fetch', url: closed })).toMatchObject({ fallback: true, data: 'invoiced' });
  });

  it('serves the fallback of a skill that is switched off', async () => {
    await server.api('PATCH', '/skills/write', { enabled: false });
    expect(await traced('write', { mode: 'a', other: 1 })).toMatchObject({
      ok: true,
      fallback: true,
      data: { mode: 'a' },
    });
  });
});

describe('limits', () => {
  const repeat = async (skill, mode) => {
    for (let call = 0; call < 12; call++) await server.execute(skill, { mode });
  };

  it("a probe that only ran out of its caller's time leaves the breaker open", async () => {
    await repeat('probed', 'bug');
    const probe = async () => (await server.execute('probed', { mode: 'hang' }, { timeout_ms: 100 })).error.code;
    await expect.poll(probe, { interval: 250 }).toBe('EXTERNAL_TIMEOUT');
    expect((await server.execute('probed')).error?.code).toBe('CIRCUIT_OPEN');
    await server.api('POST', '/skills/probed/reset');
  });

  it('a breaker opens on faults and not on refusals, serves the fallback, and can be reset', async () => {
    const operator = await addPerson(server, 'operator', 'operator@example.com');
    for (const mode of ['refuse', 'coded']) await repeat('read', mode);
    expect((await traced('read', {})).data).toBe('fine');
    await repeat('read', 'bug');
    expect((await traced('read', {})).error).toMatchObject({ code: 'CIRCUIT_OPEN', hint: 'Say that it is down.' });
    expect((await server.api('POST', '/execute', { skill: 'read' }, operator.headers)).body.data).toBe('fine');
    await repeat('covered', 'bug');
    expect((await traced('covered', {})).fallback).toBe(true);

    await server.api('POST', '/skills/read/reset');
    expect((await server.api('GET', '/breakers')).body.items).toMatchObject([{ skill: 'covered', version: '1.0.0' }]);
    expect((await traced('read', {})).data).toBe('fine');
    await expect.poll(async () => (await traced('covered', {})).data, { timeout: 20_000 }).toBe('fine');
  });

  it('calls past the limit wait their turn, and never run once their caller has gone', async () => {
    effects.set('hang narrow');
    const first = server.execute('narrow', { as: 'first' });
    await expect.poll(effects.lines).toEqual(['narrow first']);
    const patient = server.execute('narrow', { as: 'patient' });
    expect((await server.execute('narrow', { as: 'gone' }, { timeout_ms: 100 })).error.message).toContain('waited');
    effects.clear('hang narrow');
    await Promise.all([first, patient]);
    await server.execute('narrow', { as: 'last' });
    expect(effects.lines()).toEqual(['narrow first', 'narrow patient', 'narrow last']);
  });
});

it.each([
  [{ amount: 5, order_id: 'delivered' }, null],
  [
    { amount: 500, order_id: 'delivered' },
    { code: 'RULE_DENIED', message: 'Over 100 needs a manager.' },
  ],
  [
    { amount: 5, order_id: 'paid' },
    { code: 'RULE_DENIED', message: 'Not delivered.' },
  ],
  [{ order_id: 'delivered' }, { code: 'RULE_DENIED' }],
  [
    { amount: 0, order_id: 'delivered' },
    { code: 'INVALID_RESULT', message: 'Nothing was paid.' },
  ],
])('rules judge %j', async (input, error) => {
  expect(await traced('refund', input)).toMatchObject({ error });
});
