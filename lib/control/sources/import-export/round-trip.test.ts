import { cpSync } from 'node:fs';
import { unzipSync } from 'fflate';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { RUN, scanFiles } from '@/lib/control/sources/folder/testing';
import { packagePath } from '@/lib/platform/paths';
import { writeFiles } from '@/lib/testing/files';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

const KEPT = {
  license: 'MIT',
  compatibility: 'Needs git',
  'allowed-tools': 'Read Grep',
  'argument-hint': '[file]',
  model: 'small',
  'disable-model-invocation': true,
};
const LONG = 'Use when a paragraph needs proofreading. '.repeat(30).trim();

let [source, empty]: TestServer[] = [];
const upload = async (server, content, preview) => (await server.api('POST', '/import', { content, preview })).body;
const exported = async (query = '') => (await source.api('GET', `/export?format=agent_skills${query}`)).body;
const filesIn = ({ content }) => unzipSync(Buffer.from(content, 'base64'));

beforeAll(async () => {
  const skills = {
    ...skillFiles('proofread', {
      ...KEPT,
      description: LONG,
      metadata: { author: 'ada', version: '2.0', tier: 'gold' },
    }),
    ...skillFiles('hidden_step', { internal: true, read_only: true, retries: 0, retry_delay_ms: 5 }, ECHO),
    ...skillFiles(
      'outer_step',
      { dependencies: ['hidden_step'] },
      "export default (_, ctx) => ctx.call('hidden_step', {});",
    ),
    'skills.yaml': '- { module: till.count, class_name: CountCoins }',
    'till/coins.py': 'COINS = 7',
    'till/count.py': 'from .coins import COINS\nclass CountCoins:\n    "Counts."\n    def execute(self): return COINS',
  };
  [source, empty] = await Promise.all([startServer({ skills }), startServer({ skills: {} })]);
  cpSync(packagePath('skills'), source.skillsDir, { recursive: true });
  const { reviews } = (await source.api('POST', '/sync')).body;
  const made = await source.api('POST', '/skills', {
    name: 'typed_here',
    changes: { description: 'Made in the console.', parameters: { count: { type: 'integer', example: 5 } } },
    handler: { language: 'python', code: RUN },
  });
  const edit = await source.api('POST', '/skills/proofread/versions', { changes: { owner: 'grace' } });
  for (const id of new Set([...reviews.map(({ id }) => id), made.body.review_id, edit.body.review_id]))
    await ship(source, id);
});
afterAll(() => Promise.all([source.stop(), empty.stop()]));

it('every skill imports unchanged, and runs in an empty install', async () => {
  const { content } = await exported();
  const names = (await source.api('GET', '/skills')).body.items.map(({ name }) => name);
  const again = await upload(source, content, true);
  expect(again.problems).toEqual([]);
  expect(again.skills.map(({ name, change }) => `${name} ${change}`).sort()).toEqual(
    names.map((name) => `${name} same`).sort(),
  );

  await ship(empty, (await upload(empty, content, false)).review_id);
  for (const name of names) {
    const { definition } = (await empty.api('GET', `/skills/${name}`)).body;
    // A dry run loads the code and changes nothing, so the examples do not depend on each other.
    const { error } = await empty.execute(name, definition.example ?? {}, { dry_run: !definition.read_only });
    expect(error?.code ?? 'none', `${name}: ${error?.message}`).toMatch(/^(none|VALIDATE_FAILED|RULE_DENIED)$/);
  }
  expect((await empty.execute('count_coins')).data).toBe(7);
});

it('keeps the keys of other tools, and warns when it shortens a description at a word', async () => {
  const answer = await exported('&skill=proofread');
  const keys = parse(Buffer.from(filesIn(answer)['proofread/SKILL.md']).toString().split('---\n')[1]);
  expect(keys).toMatchObject({ ...KEPT, metadata: { author: 'ada', tier: 'gold', 'skillops-description': LONG } });
  expect(keys.description.length).toBeLessThanOrEqual(1024);
  expect(LONG.startsWith(keys.description.replace(/…$/, ' '))).toBe(true);
  expect(answer.warnings).toEqual([expect.stringContaining('shortened')]);
  expect((await exported('&skill=outer_step')).warnings).toEqual([expect.stringContaining('hidden_step')]);
});

it('proposes a change of a kept key', async () => {
  writeFiles(source.skillsDir, skillFiles('outer_step', { dependencies: ['hidden_step'], license: 'MIT' }));
  const [{ id }] = (await source.api('POST', '/sync')).body.reviews;
  expect((await source.api('GET', `/reviews/${id}`)).body.changes[0].parts).toEqual(['extra_frontmatter']);
});

it('an unpacked export loads, and a damaged layout is an error', async () => {
  const files = Object.fromEntries(
    Object.entries(filesIn(await exported('&skill=count_coins'))).map(([name, bytes]) => [
      name,
      Buffer.from(bytes).toString(),
    ]),
  );
  expect((await scanFiles(files)).skill('count_coins').paths).toContain('till/coins.py');
  const layout = 'count-coins/skillops-layout.json';
  for (const [change, cause] of [
    [{ folder: '../out' }, 'not a layout'],
    [{ shared: ['gone.py'] }, 'gone.py'],
  ]) {
    const damaged = JSON.stringify({ ...JSON.parse(files[layout]), ...change });
    expect((await scanFiles({ ...files, [layout]: damaged })).errors).toEqual([expect.stringContaining(cause)]);
  }
});
