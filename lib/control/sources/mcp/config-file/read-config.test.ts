// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables of a client's file
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { mcpAddressSchema } from '@/lib/domain/skill/mcp-server';
import { newUpstreamSchema } from '../schema';
import { readConfig } from './read-config';

const KEY = 'Zx9fK2mQ7pL4vN8rT1wY6bC3';
const read = (content, set = {}) => readConfig(content, (name) => (Object.hasOwn(set, name) ? set[name] : undefined));
const fileOf = (mcpServers) => JSON.stringify({ mcpServers });
const one = (entry, set?) => read(fileOf({ shop: entry }), set)[0];
const SHOP = '"shop": { "command": "npx", "args": ["-y", "shop"] }';

it.each([
  ['Claude Desktop', `{"globalShortcut": "", "mcpServers": {${SHOP}}}`],
  ['a byte-order mark, comments and trailing commas', `\uFEFF// Mine\r\n{"mcpServers": { /* a */ ${SHOP}, },}`],
  ['VS Code', `{"inputs": [], "servers": {${SHOP}}}`],
  ["VS Code's settings", `{"mcp": {"servers": {${SHOP}}}}`],
  ["Claude Code's own file", `{"projects": {"/a": {"mcpServers": {${SHOP}}}, "/b": {"mcpServers": {${SHOP}}}}}`],
  ['only the servers', `{${SHOP}}`],
  ['a part of a file', `"mcpServers": {${SHOP}},`],
  ['a Markdown fence', `\`\`\`json\n{"mcpServers": {${SHOP}}}\n\`\`\`\n`],
  ['a whole line as the command', fileOf({ shop: { command: 'npx -y shop' } })],
  ['cmd /c', fileOf({ shop: { command: 'cmd', args: ['/c', 'npx', '-y', 'shop'] } })],
  [
    'cmd /c with one text',
    fileOf({ shop: { command: 'C:\\Windows\\cmd.exe', args: ['/d', '/C', 'npx.cmd -y shop'] } }),
  ],
  [
    'a Windows path',
    fileOf({ shop: { command: 'C:\\Program Files\\nodejs\\npx.cmd', args: ['-y', 'shop'], env: null } }),
  ],
])('reads %s', (_, content) => {
  const address = mcpAddressSchema.parse({ command: ['npx', '-y', 'shop'] });
  expect(read(content)).toEqual([expect.objectContaining({ name: 'shop', address, notes: [] })]);
});

const url = 'https://shop.example/mcp';
it.each([
  [{ serverUrl: url }, { url }, {}],
  [
    { httpUrl: url, headers: { Authorization: 'Bearer $TOKEN' } },
    { url, headers: { Authorization: 'Bearer {TOKEN}' } },
    {},
  ],
  [{ url, headers: { A: '${env:A}', B: '${input:api-key}' } }, { headers: { A: '{A}', B: '{SHOP_API_KEY}' } }, {}],
  [{ url: '${BASE:-https://shop.example}/mcp' }, { url }, {}],
  [
    { url: `${url}?api_key=abc1&region=eu` },
    { url: `${url}?api_key={SHOP_API_KEY}&region=eu` },
    { SHOP_API_KEY: 'abc1' },
  ],
  [{ url: `${url}/${KEY}/sse` }, { url: `${url}/{SHOP_SECRET}/sse` }, { SHOP_SECRET: KEY }],
  [
    { url, headers: { Authorization: 'Bearer\u00a0short', 'X-Region': 'eu' } },
    { headers: { Authorization: 'Bearer {SHOP_AUTHORIZATION}', 'X-Region': 'eu' } },
    { SHOP_AUTHORIZATION: 'short' },
  ],
  [
    {
      command: 'npx',
      args: ['mcp-remote@latest', url, '--header', 'Authorization:${AUTH}'],
      env: { AUTH: `Bearer ${KEY}` },
    },
    { url, headers: { Authorization: 'Bearer {SHOP_AUTH}' } },
    { SHOP_AUTH: KEY },
  ],
  [
    { url, auth: { CLIENT_ID: 'ours', CLIENT_SECRET: 'hush', scopes: ['a', 'b'] } },
    { oauth: { account: 'shared', client_id: 'ours', client_secret: '{SHOP_CLIENT_SECRET}', scope: 'a b' } },
    { SHOP_CLIENT_SECRET: 'hush' },
  ],
  [
    {
      command: 'x',
      cwd: '${userHome}/a',
      env: { PORT: 80, MAX_TOKENS: '4096', KEY_FILE: '/a/key', DB_PASSWORD: 'p$w', B: '${env:b}' },
    },
    {
      cwd: '{HOME}/a',
      secrets: ['b'],
      env: { PORT: '80', MAX_TOKENS: '4096', KEY_FILE: '/a/key', DB_PASSWORD: '{SHOP_DB_PASSWORD}', B: '{b}' },
    },
    { SHOP_DB_PASSWORD: 'p$w' },
  ],
  [
    {
      command: 'x',
      args: ['postgres://postgres:postgres@db/shop', '--token', 'abc', '-e', 'PIN_KEY=1a', '--port', 80],
    },
    {
      command: [
        'x',
        'postgres://postgres:{SHOP_PASSWORD}@db/shop',
        '--token',
        '{SHOP_TOKEN}',
        '-e',
        'PIN_KEY={SHOP_PIN_KEY}',
        '--port',
        '80',
      ],
    },
    { SHOP_PASSWORD: 'postgres', SHOP_TOKEN: 'abc', SHOP_PIN_KEY: '1a' },
  ],
  [
    { command: 'x', args: ['--config', '{"apiKey": "abc", "mode": "fast"}'] },
    { command: ['x', '--config', '{"apiKey": "{SHOP_APIKEY}", "mode": "fast"}'] },
    { SHOP_APIKEY: 'abc' },
  ],
  [{ command: 'sh', args: ['-c', 'token=1; rm a'] }, { command: ['sh', '-c', 'token=1; rm a'] }, {}],
  [
    { command: 'sh', args: ['-c', 'token=abc; rm a'] },
    { command: ['sh', '-c', 'token={SHOP_TOKEN}; rm a'] },
    { SHOP_TOKEN: 'abc' },
  ],
  [{ command: 'x', args: ['--no-auth', '/srv/files'] }, { command: ['x', '--no-auth', '/srv/files'] }, {}],
])('reads %j', (entry, address, values) => {
  const server = one(entry);
  expect(server).toMatchObject({ address });
  expect(Object.fromEntries(server.values)).toEqual(values);
});

it('gives each value its own secret, and replaces none', () => {
  const entry = (TOKEN) => ({ command: 'x', env: { TOKEN } });
  const servers = read(fileOf({ 'a-b': entry('one'), a_b: entry('two'), c: entry('three'), skillops: entry('four') }), {
    C_TOKEN: 'stored',
  });
  expect(servers.flatMap(({ values }) => [...values.keys()])).toEqual([
    'A_B_TOKEN',
    'A_B_TOKEN_2',
    'C_TOKEN_2',
    'MCP_SKILLOPS_TOKEN',
  ]);
});

it('names the fault of one server, and what it leaves out of another', () => {
  const [first, second, third] = read(
    fileOf({
      a: { command: 'x', args: ['${workspaceFolder}'] },
      b: 'text',
      c: { command: 'x', disabled: true, envFile: '.env' },
    }),
  );
  expect([first.problem, second.problem, third.notes[0]].map(String)).toEqual([
    expect.stringContaining('${workspaceFolder}'),
    'Give either a url or a command.',
    'These are not imported: envFile.',
  ]);
  expect(third.disabled).toBe(true);
});

it.each([
  ['', 'no MCP server'],
  [`{"mcpServers": {\n"a": {"command": "x" "env": {"KEY": "${KEY}"}}}}`, 'line 2, column 22'],
  ['{"mcpServers": {"a": {"command": "C:\\Users\\x"}}}', 'backslash twice'],
  ['{“mcpServers”: {}}', 'curly quote'],
  ['['.repeat(100_000), 'too deeply'],
])('says why it cannot read file %#', (content, reason) => {
  expect(() => read(content)).toThrow(reason);
});

it('makes a valid name of its own for every server', () => {
  const names = fc.array(
    fc.oneof(fc.string({ unit: 'grapheme' }), fc.constantFrom('a b', 'a-b', 'a-b-2', '高德', '__proto__')),
    { minLength: 1 },
  );
  fc.assert(
    fc.property(names, (given) => {
      const entries = given.map((name, index) => `${JSON.stringify(name)}: {"command": "x${index}"}`);
      const made = read(`{"mcpServers": {${entries}}}`).map(({ name }) => newUpstreamSchema.parse({ name }).name);
      expect(new Set(made).size).toBe(given.length);
    }),
    { seed: 1 },
  );
});

it('hides a key wherever it stands, and loses nothing by that', () => {
  const forms = [
    KEY,
    `--key=${KEY}`,
    `Bearer ${KEY}`,
    `X-Key: ${KEY}`,
    `https://a.example/${KEY}`,
    `a://u:${KEY}@h`,
    `https://${KEY}@a.example/1`,
    `{"token":"${KEY}"}`,
    `https://a.example/?k=${KEY}&a=b`,
  ];
  const texts = fc.array(fc.constantFrom(...forms, '-y', '--flag', 'plain', '/a b/c'), { minLength: 1 });
  fc.assert(
    fc.property(texts, (args) => {
      const env = Object.fromEntries(args.map((value, index) => [`V${index}`, value]));
      const { address, values } = one({ command: 'x', args, env });
      expect(JSON.stringify(address)).not.toContain(KEY);
      const filled = JSON.parse(JSON.stringify(address), (_, value) =>
        typeof value === 'string' ? value.replace(/\{(\w+)\}/g, (_, name) => values.get(name)) : value,
      );
      expect(filled).toMatchObject({ command: ['x', ...args], env });
    }),
    { seed: 1 },
  );
});

it.each([
  ['an @ in the password of a URL', { command: 'db', args: ['mysql://me:p@hunter2@db/shop'] }, 'p@hunter2'],
  ['braces in a password', { command: 'db', env: { PASSWORD: 'a{b}hunter2' } }, 'a{b}hunter2'],
  ['a name in camel case', { command: 'db', env: { apiKeyValue: 'hunter2', keyName: 'main' } }, 'hunter2'],
  ['a variable before the program', { command: 'API_KEY=hunter2 npx shop' }, 'hunter2'],
  ['a long option after one dash', { command: 'db -password hunter2' }, 'hunter2'],
  ['a dot in an option', { command: 'db --db.password hunter2' }, 'hunter2'],
  ['a short name for a password', { command: 'db --pw hunter2 --jwt-issuer shop' }, 'hunter2'],
  ['an option in a script', { command: 'sh', args: ['-c', 'db --port 80 --no-auth run --token hunter2'] }, 'hunter2'],
  ['a variable after an option', { command: 'sh', args: ['-c', 'docker run --env DB_PASS=hunter2 db'] }, 'hunter2'],
  ['padding after an option', { command: 'sh', args: ['-c', 'db --token hunter2== run'] }, 'hunter2=='],
  ['JSON in a JSON string', { command: 'run', args: [JSON.stringify('{"apiKey":"hunter2"}')] }, 'hunter2'],
])('takes out the whole credential, with %s', (_, entry, secret) => {
  const { address, values } = one(entry);
  expect([...values.values()]).toEqual([secret]);
  expect(JSON.stringify(address)).not.toContain('hunter2');
});

it("hides an option's value only after that option, so that the program's name stays in sight", () => {
  expect(JSON.stringify(one({ command: 'sh', args: ['-c', 'npx oauth-srv --auth oauth'] }).address)).toContain(
    'npx oauth-srv',
  );
});

it.each([
  ['db -u root -p hunter2', ['-p']],
  ['db -phunter2 -k=abc', ['-p', '-k']],
  ['db -pmysecret shop', ['-p']],
  ['db -token abc -password def', []],
  ['npx -y shop -t 123456', ['-t']],
  ['npx -y -p @shop/server shop -t stdio -p 8080', []],
  ['docker run -i -p 127.0.0.1:80:80 -t shop', []],
  ['docker run -e HOME -i shop -p hunter2', ['-p']],
  ['db -p $DB_PASSWORD -k /etc/db.pem -t', []],
  [`db -p ${KEY}`, []],
])('warns of a short option that may hold a credential: %s', (command, options) => {
  expect(one({ command }).notes.map(({ params }) => params.option)).toEqual(options);
});
