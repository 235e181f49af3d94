// What an author wrote must load, or get a warning.

import path from 'node:path';
import { expect, test } from 'vitest';
import { writeField } from './rewrite';
import { codeSkill, definitionWith, page, pythonSkill, RUN, scanAt, scanFiles } from './testing';

const CLASS = (name, code = '') => `${code}\nclass ${name}:\n    "Does it."\n    def execute(self): return 1\n`;

test.each([
  ['send_notice.yaml', 'name: send_notice\ndescription: Sends.', 'send_notice/skill.yaml'],
  ['deep/send.json', '{"function": {"name": "send", "description": "Sends."}}', 'send/skill.json'],
  ['send.md', page(), 'send/SKILL.md'],
  ['send.py', RUN, 'as its handler'],
  ['tools.json', '[{"name": "a", "description": "A.", "parameters": {}}]', 'list of tools'],
  ['classes.yaml', 'skills:\n  - { module: a, class_name: A }', 'skills.yaml'],
  ['index.yaml', 'skills:\n  - { name: a, enabled: false }', 'registry'],
  ['cut.json', '{\n  "description": "Sends', 'not valid JSON'],
])('%s is not skipped in silence', async (file, text, advice) => {
  expect((await scanFiles({ [file]: text })).warnings).toEqual([
    expect.stringContaining('No skill was found'),
    expect.stringMatching(`^${file}.*${advice}`),
  ]);
});

test('data, documents, shared code and scenarios are not taken for skills', async () => {
  const scenarios = (name) => `- { name: ${name}, skill: a, input: { description: It works }, expect: {} }`;
  const scan = await scanFiles({
    ...pythonSkill('a', '', 'import helper'),
    'helper.py': RUN,
    'README.md': page(),
    'package.json': '{"name": "skills", "description": "Ours"}',
    'products.json': '[{"name": "Lamp", "description": "Bright"}]',
    'scenarios.yaml': scenarios('Works'),
    'a/scenarios.yaml': scenarios('Works too'),
    'registry/index.yaml': 'skills: [{ name: a }]',
  });
  expect([scan.names, scan.problems]).toEqual([['a'], []]);
});

test('an import from another skill gets a warning, and one from a shared module does not', async () => {
  const { warnings } = await scanFiles({
    ...pythonSkill('other'),
    ...pythonSkill('one', '', 'import shared\nfrom skills.other.handler import run as helper'),
    'shared.py': '',
    ...codeSkill('plain'),
    'nosy/SKILL.md': page(),
    'nosy/handler.js': "\nimport run from '../plain/handler.js';\nexport default run;",
    'skills.yaml': '- { module: shop.a, class_name: A }\n- { module: shop.b, class_name: B }',
    'shop/a.py': CLASS('A', 'import shared'),
    'shop/b.py': CLASS('B', 'from .a import A'),
  });
  expect(warnings).toEqual([
    expect.stringMatching(/^nosy\/handler.js:2: .*the skill plain/),
    expect.stringMatching(/^one\/handler.py:2: .*the skill other/),
    expect.stringMatching(/^shop\/b.py:1: .*the skill a/),
  ]);
});

test('state at module level is told from constants', async () => {
  const python = `RATES = {"a": 1}\nseen = []\ncount = 0\ncache = {}\nTABLE = {}\nTABLE["a"] = 1\nitems = [1]
def note(x):
    global count
    count += 1
    seen.append(RATES[x])
    items = []
    items.append(x)`;
  const script = `const RATES = { a: 1 };\nconst seen = new Map();\nlet count = 0;\nlet fixed = 1;
export default ({ x }) => {
  seen.set(x, count++);
  return RATES[x] === fixed || 'fixed = 2';
};`;
  const scan = await scanFiles({ ...pythonSkill('py', '', python), 'js/SKILL.md': page(), 'js/handler.js': script });
  const stateOf = (skill) => scan.skill(skill).moduleState.map(({ name, line }) => `${name}:${line}`);
  expect([stateOf('py'), stateOf('js')]).toEqual([
    ['seen:2', 'count:3', 'cache:4'],
    ['seen:2', 'count:3'],
  ]);
});

test('tests are found beside a manifest, by name or by the skill that they execute', async () => {
  const scan = await scanFiles({
    'app/skills.yaml':
      '- { name: order_query, module: code, class_name: QueryOrderSkill }\n- { module: more, class_name: Other }',
    'app/code.py': CLASS('QueryOrderSkill'),
    'app/more.py': CLASS('Other'),
    'app/tests/test_query_order.py': '',
    'app/tests/unit/test_edges.py': 'executor.execute_skill("order_query")',
    ...codeSkill('staged'),
    'scenarios.yaml': '- skill: staged',
  });
  expect(scan.skill('order_query').testFiles.map((file) => path.basename(file))).toEqual([
    'test_query_order.py',
    'test_edges.py',
  ]);
  expect([scan.skill('other').hasTests, scan.skill('staged').hasTests]).toEqual([false, true]);
});

test('the newer fields are absent unless they are set, and a bad value does not stop a skill', async () => {
  expect(await definitionWith('max_retries: 3\nretry_delay_ms: 1s\ndisable-model-invocation: true')).toMatchObject({
    retries: 3,
    retry_delay_ms: 1000,
    internal: true,
  });
  const scan = await scanFiles({ ...codeSkill('a', 'internal: false\nretries: many\nmetadata: { version: "1.0.0" }') });
  expect(JSON.stringify(scan.skill('a').definition)).not.toMatch(/internal|retries|extra_frontmatter/);
  expect(scan.warnings).toEqual([expect.stringContaining('retries is "many"')]);
});

test('a pull writes the keys of other tools where they belong', async () => {
  const scan = await scanFiles(codeSkill('a', 'license: MIT\nmodel: small\nmetadata: { version: "2.0", tier: gold }'));
  const extra_frontmatter = { license: 'ISC', metadata: { tier: 'tin' } };
  writeField(scan.skill('a'), 'extra_frontmatter', { ...scan.skill('a').definition, extra_frontmatter });
  const { definition } = (await scanAt(scan.project)).skill('a');
  expect([definition.version, definition.extra_frontmatter]).toEqual(['2.0', extra_frontmatter]);
});
