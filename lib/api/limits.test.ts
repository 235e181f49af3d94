import fc from 'fast-check';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { addKey, signIn } from '@/lib/testing/people';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { isPlainPattern } from '@/lib/util/patterns/pattern';

const levels = Array.from({ length: 40 }, (_, level) => level);
const EVIL = `${'a'.repeat(60)}!`;
const SLOW = '^(?=a)(a+)+$';
const KEYS = { '^([a-z]+_?)+$': { sensitive: true }, '^(?=X)': { sensitive: true } };
const doubling = {
  type: 'object',
  properties: { value: { $ref: '#/$defs/d0' } },
  $defs: {
    ...Object.fromEntries(
      levels.map((n) => [`d${n}`, { anyOf: [{ $ref: `#/$defs/d${n + 1}` }, { $ref: `#/$defs/d${n + 1}` }] }]),
    ),
    d40: { type: 'number', sensitive: true },
  },
};
const aliases = `a0: &a0 [x, x]\n${levels.map((n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n')}`;

let server: TestServer;
beforeAll(async () => {
  server = await startServer({
    env: { SKILLOPS_BEHIND_PROXY: 'true' },
    skills: {
      ...skillFiles(
        'pattern',
        { parameters: { value: { type: 'string', pattern: '^(a+)+$', sensitive: true } } },
        ECHO,
      ),
      ...skillFiles('lookahead', { parameters: { value: { type: 'string', pattern: SLOW } } }, ECHO),
      ...skillFiles('returns', { returns: { properties: { value: { pattern: '^(?!b)' } } } }, ECHO),
      ...skillFiles('link', { parameters: { value: { type: 'string', format: 'url' } } }, ECHO),
      ...skillFiles('keys', { parameters: { type: 'object', patternProperties: KEYS } }, ECHO),
      ...skillFiles('slow_rule', { preconditions: [`\${input.value.matches("${SLOW}")}`] }, ECHO),
      ...skillFiles('any', { preconditions: ['$' + '{input.value.exists(one, one.matches("^(?!b)"))}'] }, ECHO),
      ...skillFiles('asks', { requires_approval: '$' + '{input.value.matches("^(?!b)")}' }, ECHO),
      ...skillFiles('doubling', { parameters: doubling }, ECHO),
      ...skillFiles(
        'unique',
        { parameters: { type: 'object', properties: { value: { type: 'array', uniqueItems: true, items: {} } } } },
        ECHO,
      ),
      ...skillFiles(
        'loops',
        { preconditions: ['$' + '{input.value.all(a, input.value.all(b, input.value.all(c, a + b + c >= 0)))}'] },
        ECHO,
      ),
      ...skillFiles('matches', { preconditions: ['$' + '{input.value.matches("^(a+)+$")}'] }, ECHO),
      'aliases/SKILL.md': `---\ndescription: Use it.\n${aliases}\nexample: *a40\n---\n`,
    },
  });
});
afterAll(() => server.stop());

it.each([
  ['lookahead', EVIL, 'INVALID_PARAMS'],
  ['link', `http://${':'.repeat(200_000)} `, 'INVALID_PARAMS'],
  ['doubling', 'text', 'INVALID_PARAMS'],
  ['loops', Array.from({ length: 5000 }, (_, n) => n), 'RULE_DENIED'],
  ['slow_rule', EVIL, 'RULE_DENIED'],
])('%s is stopped, where it would run for hours', async (skill, value, code) => {
  expect((await server.execute(skill, { value })).error).toMatchObject({
    code,
    message: expect.stringContaining('more than 250 ms'),
  });
});

it.each([
  ['pattern', 'aaa', EVIL, 'must match'],
  ['pattern', 'a'.repeat(300_000), `${'a'.repeat(300_000)}!`, 'must match'],
  ['matches', 'aaa', EVIL, 'This rule is not met'],
  ['lookahead', 'aaa', 'ab', 'must match'],
  ['slow_rule', 'aaa', 'ab', 'This rule is not met'],
  ['returns', 'a', 'b', 'The result does not match'],
  ['link', `https://example.com/${'a'.repeat(500)}`, `example.com/${'a'.repeat(500)}`, 'url'],
  ['any', [...levels.map((n) => `b${n}`), 'a'], levels.map((n) => `b${n}`), 'This rule is not met'],
  ['asks', 'b', 'a', 'approv'],
  ['unique', Array.from({ length: 20_000 }, (_, n) => [n]), [[1], [2], [1]], 'duplicate items'],
])('%s gives the true answer (%#)', async (skill, good, bad, message) => {
  expect((await server.execute(skill, { value: good })).error).toBeNull();
  const { error } = await server.execute(skill, { value: bad });
  expect(error.message).toContain(message);
  expect(error.message).not.toContain('more than');
});

it('masks by the patterns of keys, however slow they would be', async () => {
  const slowKey = `${'a'.repeat(60)}1`;
  const { trace_id } = await server.execute('keys', { card_no: 'one', [slowKey]: 'two', X1: 'three', Y1: 'four' });
  const { input } = (await server.api('GET', `/traces/${trace_id}`)).body.spans[0];
  expect(input).toEqual({ card_no: '[masked]', [slowKey]: 'two', X1: '[masked]', Y1: 'four' });
});

it('refuses the key that floods a slow pattern, and answers another meanwhile', async () => {
  const { headers } = await addKey(server, 'agent');
  const codes = [];
  const flood = levels.slice(0, 12).map(async () => {
    const { body } = await server.api('POST', '/execute', { skill: 'lookahead', input: { value: EVIL } }, headers);
    codes.push(body.error.code);
  });
  await Promise.race(flood);
  expect((await server.execute('lookahead', { value: 'aaaa' })).ok).toBe(true);
  expect(codes).not.toContain('OVERLOADED');
  await Promise.all(flood);
  expect(new Set(codes)).toEqual(new Set(['INVALID_PARAMS', 'OVERLOADED']));
});

it('routes past a pattern that would never end, and edits a schema that doubles', async () => {
  expect((await server.api('POST', '/route', { query: `pattern ${EVIL}` })).body.candidates[0].name).toBe('pattern');
  expect(
    (
      await server.api('POST', '/skills/doubling/versions', {
        changes: { parameters: { ...doubling, required: ['value'] } },
      })
    ).status,
  ).toBe(200);
});

it('leaves out a file whose aliases double', async () => {
  expect((await server.api('GET', '/problems')).body.items).toContainEqual(
    expect.objectContaining({ file: 'aliases/SKILL.md', severity: 'error' }),
  );
});

it.each([
  [
    { parameters: { type: 'object', properties: { a: { enum: Array.from({ length: 50_000 }, (_, n) => `v${n}`) } } } },
    /longer than 200000/,
  ],
  [{ description: 'Use it. '.repeat(100_000) }, /longer than/],
])('refuses the oversized change %#', async (changes, cause) => {
  expect((await server.api('POST', '/skills/pattern/versions', { changes })).body.detail).toMatch(cause);
});

it.each([
  ['^ORD[0-9]{12}$', true],
  ['^[\\w(|]+$', true],
  ['\\d+x', false],
  ['^a*a*$', false],
  ['^(a|a)+$', false],
])('the pattern %s runs with no bound: %s', (pattern, isPlain) => {
  expect(isPlainPattern(pattern)).toBe(isPlain);
});

it('limits sign-ins by the address that the proxy gives', async () => {
  const from = (address) =>
    signIn(server, 'not an address', '', { 'x-forwarded-for': `10.9.9.9, ${address}` }).then(({ status }) => status);
  const statuses = [];
  for (let attempt = 0; attempt < 21; attempt++) statuses.push(await from('10.0.0.1'));
  expect([statuses.at(-2), statuses.at(-1), await from('10.0.0.2')]).toEqual([400, 429, 400]);
});

it('rolls any calls up to the same counts as their rows, at every width', async () => {
  const row = fc.record({
    skill: fc.constantFrom('a', 'b'),
    ok: fc.boolean(),
    latency_ms: fc.nat(60_000),
    ago: fc.nat(3 * 86_400_000),
    id: fc.nat(300),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(row, { minLength: 1, maxLength: 60 }), async (rows) => {
      const executions = rows.map(({ ago, ...rest }) => ({
        ...rest,
        trace_id: 't',
        started_at: new Date(Date.now() - ago),
      }));
      await server.api('POST', '/executions', { executions });
      const differences = await server.sql(`
        WITH rolled AS (SELECT width, bucket, skill, error_code, calls::bigint, latency_sum_ms FROM rollups WHERE skill IN ('a', 'b')),
        raw AS (
          SELECT width, date_bin(make_interval(secs => width), started_at, 'epoch'), skill, coalesce(error_code, ''), count(*), sum(latency_ms)
          FROM spans, (SELECT DISTINCT width FROM rollups) AS widths WHERE skill IN ('a', 'b') GROUP BY 1, 2, 3, 4)
        (TABLE rolled EXCEPT TABLE raw) UNION ALL (TABLE raw EXCEPT TABLE rolled)`);
      expect(differences).toEqual([]);
    }),
    { seed: 9, numRuns: 12 },
  );
  expect((await server.sql("SELECT count(*)::int FROM spans WHERE skill = 'a'"))[0].count).toBeGreaterThan(10);
});
