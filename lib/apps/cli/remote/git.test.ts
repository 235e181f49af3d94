import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { createElement } from 'react';
import { renderToStaticMarkup } from 'react-dom/server';
import Markdown from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { programPath } from '@/lib/platform/paths';
import { run } from '@/lib/testing/cli';
import { makeFolder, writeFiles } from '@/lib/testing/files';
import { addKey, addTeamKey } from '@/lib/testing/people';
import { says, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { diff } from './diff';
import { MAX_COMMENT_BYTES, reviewsAsMarkdown } from './review-markdown';

const CREDENTIAL = 'sk-live-0123456789abcdefghij';
const quote = (key) => skillFiles('quote', { remote: { url: `https://shop.example/quote?api_key=${key}` } });
const track = (fields) => skillFiles('track', { description: 'Tracks a parcel.', ...fields }, says('sent'));
const FILES = {
  ...skillFiles('notes'),
  ...skillFiles('greet', {}, "import { word } from '../shared/word';\nexport default () => word;\n"),
  'shared/word.ts': "// A word.\nexport const word = 'one';\n",
  ...track({ parameters: { id: 'string' } }),
  ...skillFiles('refund', { description: 'Gives money back for a broken lamp.' }, 'def run():\n    return 1\n'),
  ...skillFiles('both', { steps: [{ skill: 'greet' }] }),
  ...skillFiles('outside', { remote: 'elsewhere' }),
  ...quote(CREDENTIAL),
  'plain/skill.json': '{\n  "name": "plain",\n  "description": "Is JSON."\n}\n',
  'plain/handler.js': says('plain'),
  'legacy/skills.yaml': 'skills:\n  - name: weigh\n    module: weigh\n    class_name: Weigh\n',
  'legacy/weigh.py':
    'class Weigh:\n    """Weighs.\n\n    In grams."""\n    def execute(self, params):\n        return 1\n',
};

let server: TestServer;
let author: string;
let viewer: string;
const dir = makeFolder(FILES);
beforeAll(async () => {
  server = await startServer({ skills: {} });
  [author, viewer] = [(await addKey(server, 'author')).key, (await addKey(server, 'viewer')).key];
});
afterAll(() => server.stop());

function cli(key, ...args) {
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, SKILLOPS_URL: server.url, SKILLOPS_KEY: key };
  const program = programPath('cli');
  return run(process.execPath, [program, ...args], { env }).then(
    (printed) => ({ code: 0, ...printed }),
    ({ code, stdout, stderr }) => ({ code, stdout, stderr }),
  );
}
/** In this process, which is several times quicker than the command. */
async function drift(folder = dir, key = viewer, team = undefined) {
  vi.stubEnv('SKILLOPS_KEY', key);
  const printed = vi.spyOn(console, 'log').mockImplementation(() => {});
  const isEqual = await diff(folder, { url: server.url, json: true, team });
  const { equal, skills } = JSON.parse(printed.mock.lastCall[0]);
  printed.mockRestore();
  expect(equal).toBe(isEqual);
  return Object.fromEntries(skills.map((one) => [one.skill, one]));
}
const reviewsIn = (text) => [...new Set(text.match(/rev_\w+/g))];
const propose = async (name, changes) =>
  (await server.api('POST', `/skills/${name}/versions`, { changes })).body.review_id;

it('diff follows a push from the folder, through its review and rollout, to equal', async () => {
  expect((await drift()).greet.state).toBe('only_in_folder');
  const [id] = reviewsIn((await cli(author, 'push', dir)).stdout);
  expect(new Set(Object.values(await drift()).map(({ state }) => state))).toEqual(new Set(['in_review']));
  await ship(server, id, { percent: 10 });
  expect((await drift()).quote).toMatchObject({ state: 'rolling_out', waiting: [{ percent: 10 }] });
  await server.api('PUT', `/reviews/${id}/rollout`, { percent: 100 });

  const sources = () => server.sql('SELECT * FROM sources ORDER BY skill');
  const before = await sources();
  expect(await cli(viewer, 'diff', dir)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('equal, in 9 skills'),
  });
  expect(await sources()).toEqual(before);
});

it('diff says what changed and on which side, and shows no credential', async () => {
  await ship(server, await propose('notes', { description: 'From the console.\u001b[2J' }));
  const edited = makeFolder({
    ...FILES,
    'shared/word.ts': "// A word.\nexport const word = 'two';\n",
    'plain/more.txt': 'more',
    ...quote(`${CREDENTIAL}2`),
  });
  rmSync(`${edited}/outside`, { recursive: true });
  const { code, stdout } = await cli(viewer, 'diff', edited);
  expect(code).toBe(1);
  for (const text of [
    "greet: changed\n  shared/word.ts: changed in the folder\n     // A word.\n    -export const word = 'one';\n    +export const word = 'two';\n",
    'notes: changed\n  description: changed in the install\n    -From the console.\\u{1b}[2J\n    +Use to notes.\n',
    'outside: only in the install\n',
    'more.txt: only in the folder; changed in the folder\n',
    'quote: changed\n  remote: changed in the folder\n    A masked value differs.\n',
    '5 of 9 skills differ',
  ])
    expect(stdout).toContain(text);
  expect(stdout).not.toContain(CREDENTIAL);
});

it('diff says equal after a pull, whatever was learnt, renumbered, switched or done to line ends', async () => {
  const code = { language: 'python', code: 'def run():\r\n    return 2\n' };
  const created = await server.api('POST', '/skills', {
    name: 'typed',
    changes: { description: 'Typed.' },
    handler: code,
  });
  await ship(server, created.body.review_id);
  const cases = ['where is my box', 'has my box left', 'box status please'];
  await server.api('POST', '/evals/cases', { cases: cases.map((query) => ({ query, expect_skill: 'track' })) });
  await ship(server, (await server.api('POST', '/routing/learn', {})).body.review_id);
  expect((await server.api('GET', '/skills/track')).body.definition.routing_examples).not.toHaveLength(0);
  await server.api('PATCH', '/skills/plain', { enabled: false });
  await propose('greet', { summary: 'Not yet released' });

  expect(await cli(author, 'pull', dir)).toMatchObject({ code: 0 });
  const windows = makeFolder();
  for (const file of readdirSync(dir, { recursive: true }))
    if (statSync(path.join(dir, file)).isFile())
      writeFiles(windows, { [file]: `\ufeff${readFileSync(path.join(dir, file), 'utf8').replace(/\r?\n/g, '\r\n')}` });
  for (const folder of [dir, windows])
    expect(await drift(folder)).toEqual({
      greet: expect.objectContaining({ state: 'equal', waiting: [expect.objectContaining({ state: 'in_review' })] }),
      plain: expect.objectContaining({ state: 'equal', switched: 'off' }),
    });
});

it("diff and pull see an instruction skill's unknown frontmatter keys", async () => {
  const notes = (keys) => ({
    'notes/SKILL.md': readFileSync(`${dir}/notes/SKILL.md`, 'utf8').replace('\n', `\n${keys}`),
  });
  const [behind, ahead, own] = ['', 'effort: high\n', 'effort: low\n'].map((keys) => makeFolder(notes(keys)));
  const change = { field: 'frontmatter', install: {}, folder: { effort: 'high' } };
  expect((await drift(ahead)).notes.fields).toMatchObject([change]);
  await ship(server, reviewsIn((await cli(author, 'push', ahead)).stdout)[0]);
  expect((await drift(behind)).notes.fields).toMatchObject([{ field: 'frontmatter', moved: 'install' }]);
  expect((await cli(author, 'pull', own)).stdout).toContain('kept your own frontmatter');
  expect((await cli(author, 'pull', behind)).stdout).toContain('wrote frontmatter');
  expect((await drift(behind)).notes).toBeUndefined();
  writeFiles(dir, notes('effort: high\n'));
});

it("diff expects only a team's skills in that team's folder", async () => {
  await server.api('POST', '/teams', { name: 'care' });
  for (const name of ['notes', 'refund']) await server.api('PATCH', `/skills/${name}`, { team: 'care' });
  const folder = makeFolder({ 'notes/SKILL.md': readFileSync(`${dir}/notes/SKILL.md`) });
  const missing = { refund: expect.objectContaining({ state: 'only_in_install' }) };
  expect(await drift(folder, viewer, 'care')).toEqual(missing);
  expect(await drift(folder, (await addTeamKey(server, 'care', 'viewer')).key)).toEqual(missing);
});

it("pull adds only the skills of the key's team and their dependencies, and push gives new skills to the team that it names", async () => {
  const folder = makeFolder();
  await server.api('PATCH', '/skills/both', { team: 'care' });
  expect((await cli((await addTeamKey(server, 'care', 'viewer')).key, 'pull', folder)).code).toBe(0);
  expect(readdirSync(folder).sort()).toEqual(['both', 'greet', 'notes', 'refund', 'shared']);
  const { stdout } = await cli(author, 'push', makeFolder(skillFiles('comfort')), '--team', 'care');
  expect((await server.api('GET', '/skills/comfort')).body.team).toBe('care');
  await server.api('POST', `/reviews/${reviewsIn(stdout)[0]}/withdraw`, {});
});

it('diff exits with 2 when it cannot tell', async () => {
  const failed = (text) => ({ code: 2, stdout: '', stderr: expect.stringContaining(text) });
  expect(await cli('wrong', 'diff', dir)).toEqual(failed('refused'));
  expect(await cli(viewer, 'diff', dir, '--tema')).toEqual(failed('unknown option'));
  await expect(drift(dir, viewer, 'cure')).rejects.toThrow('The teams are: care.');
  await expect(drift(`${dir}/missing`)).rejects.toThrow('Nothing was compared');
});

const htmlOf = (markdown) => renderToStaticMarkup(createElement(Markdown, { remarkPlugins: [remarkGfm] }, markdown));
const outsideCode = (markdown) => htmlOf(markdown).replace(/<code[^>]*>.*?<\/code>/gs, '');

it("push --markdown prints the review's impact alone, also on a second run, and quotes queries only if asked", async () => {
  const query = 'money back for my broken lamp 13800138000';
  await server.api('POST', '/evals/cases', { cases: [{ query, expect_skill: 'refund' }] });
  writeFiles(dir, {
    ...track({
      description: 'Ask @everyone for money back for my broken lamp.',
      triggers: ['money back for my broken lamp'],
      parameters: { code: { type: 'string', required: true } },
      network: true,
    }),
    'track/scenarios.yaml':
      '- { name: Tracks by id, skill: track, input: { id: a }, mocks: { track: { result: 1 } }, expect: { ok: true } }',
  });
  const { code, stdout, stderr } = await cli(author, 'push', dir, '--markdown');
  expect([code, stderr]).toEqual([0, expect.stringContaining('1 of 10 skills proposed')]);
  expect(stdout).toMatch(/^## Skills on `http.*`: 1 review waiting\n/);
  for (const text of [
    `(<${server.url}/reviews/${reviewsIn(stderr)[0]}>)`,
    '**Cases that would break**: 1 from `refund` to `track`\n',
    '**Would break**: `Tracks by id`',
    '**Breaking:** `code` is new and required.',
    '**Does more:** It can use the network',
    'Lint: ',
    '-Tracks a parcel.\n+Ask @everyone',
  ])
    expect(stdout).toContain(text);
  expect(stdout).not.toMatch(/13800138000|my box/);
  expect(outsideCode(stdout)).not.toContain('@');

  const again = await cli(author, 'push', dir, '--markdown', '--quote-queries');
  expect(again.stderr).toContain('0 of 10');
  expect(again.stdout).toContain(`1 from \`refund\` to \`track\` (\`${query}\`)`);
});

function reportWith(text, skills = 1) {
  const shifts = [{ query: text, before: text, after: null }];
  const names = Array.from({ length: skills }, (_, index) => text + index);
  const change = {
    version: text,
    base_version: `v${text}`,
    parts: [text],
    conflicts: [text],
    unmet: [],
    breaking: true,
  };
  const changes = {
    fields: [{ field: 'description', before: `${text}\nx`, after: `${text}\n${text}` }],
    files: [{ path: text, change: 'added' }],
    parameters: [{ kind: 'type', path: text, detail: text, breaking: true }],
    breaks: [text],
    findings: ['orders', 'placeholder', 'credential'].map((rule) => ({
      rule,
      field: text,
      detail: text,
      strong: true,
    })),
  };
  const affected_teams = [{ team: text, skills: [text], queries: 2 }];
  return {
    url: 'https://skills.example/reviews/rev_1',
    changes: names.map((skill) => ({ ...change, skill, risks: [{ kind: 'remote', value: text }] })),
    diffs: new Map(names.map((name) => [name, changes])),
    impact: { cases: 1, queries: 0, broken: shifts, removed: [], fixed: [], moved: shifts, affected_teams },
    scenarios: { items: [{ verdict: 'broken', after: { name: text, reasons: [text] } }] },
    run_problems: [{ skill: names[0], kind: 'syntax', name: text, line: 1, detail: text }],
  };
}
const markdownOf = (...reports) => reviewsAsMarkdown(reports, { install: 'staging', switches: [], quoteQueries: true });

it("users' text stays text in the Markdown", () => {
  const pieces = [
    '`',
    '```',
    '~~~',
    '\n',
    '\r',
    ' ',
    '\\',
    '@evil',
    '<b>evil</b>',
    '[evil](http://evil.example)',
    '**',
    '|',
    '- ',
  ];
  const plain = outsideCode(markdownOf(reportWith('a')));
  expect(plain).toContain('would lose 2 queries');
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces), { minLength: 1 }), (parts) => {
      expect(outsideCode(markdownOf(reportWith(parts.join(''))))).toBe(plain);
    }),
    { seed: 1, numRuns: 60 },
  );
});

it('a comment fits GitHub, however large the review', () => {
  const markdown = markdownOf(reportWith('长'.repeat(5000), 300));
  expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(MAX_COMMENT_BYTES);
  expect(markdown).toMatch(/rev_1.*\n\nThe rest is too long for a comment\. Open the reviews in the console\.$/s);
});
