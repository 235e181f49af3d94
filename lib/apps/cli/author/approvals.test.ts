// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are the expressions under test

import { expect, it } from 'vitest';
import { codeSkill, definitionWith, scanFiles } from '@/lib/control/sources/folder/testing';
import { compareVersions } from '@/lib/domain/skill/diff';
import { runCli } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { adviceOn } from './advice';

const RULE = '${input.amount > 500}';

it('requires_approval is read from every format, and is absent when it is off', async () => {
  const scan = await scanFiles({
    ...codeSkill('in_markdown', `requires_approval: ${RULE}`),
    ...codeSkill('with_words', `needs-approval: { rule: "${RULE}", message: Large. }`),
    ...codeSkill('off', 'requires_approval: no'),
    ...codeSkill('in_index'),
    'registry/index.yaml': 'skills: [{ name: in_index, requires_approval: true }]',
    'in_json/handler.js': ECHO,
    'in_json/skill.json': '{ "description": "Does a thing.", "requiresApproval": true }',
    'pay.py':
      'class Pay:\n    description = "Pays."\n    requires_approval = True\n    def execute(self):\n        pass\n',
    'skills.yaml': 'skills: [{ module: pay, class_name: Pay }]',
  });
  expect(Object.fromEntries(scan.names.map((name) => [name, scan.skill(name).definition.requires_approval]))).toEqual({
    in_markdown: RULE,
    with_words: `${RULE} Large.`,
    in_index: true,
    in_json: true,
    pay: true,
  });
  expect(JSON.stringify(scan.skill('off').definition)).not.toContain('requires_approval');
});

it.each([
  ['when it is large', 'neither true, false nor one rule'],
  [`["${RULE}", "\${user == null}"]`, 'neither true, false nor one rule'],
  ['${input.amount >}', 'is not an expression'],
  ['${amuont > 500}', 'requires_approval reads amuont'],
])('a skill with requires_approval: %s does not load', async (value, why) => {
  const { names, errors } = await scanFiles(codeSkill('refund', `requires_approval: ${value}`));
  expect([names, errors]).toEqual([[], [expect.stringContaining(why)]]);
});

it('a rule that is removed or changed is a risk', async () => {
  const [none, some, all] = await Promise.all(
    ['', `requires_approval: ${RULE}`, 'requires_approval: true'].map(async (keys) => ({
      definition: await definitionWith(keys),
      files: {},
    })),
  );
  const pairs = [
    [none, some],
    [some, some],
    [some, all],
    [all, some],
    [some, none],
  ];
  expect(pairs.map(([before, after]) => compareVersions(before, after).risks.length)).toEqual([0, 0, 0, 1, 1]);
});

it('an author is warned wherever a call cannot simply wait', async () => {
  const { skills } = await scanFiles({
    ...codeSkill('refund', 'requires_approval: true'),
    ...codeSkill('peek', 'requires_approval: true\nread_only: true'),
    ...codeSkill('charge', 'undo: refund'),
    ...codeSkill('wrap', 'dependencies: [refund, peek]\npreconditions: ["${peek.ok}"]\nfallback: refund'),
    ...codeSkill('wrap_asking', 'dependencies: [refund]\nrequires_approval: true'),
    ...skillFiles('buy', { steps: [{ skill: 'charge' }, { skill: 'peek' }] }),
    ...skillFiles('far', { remote: 'elsewhere', requires_approval: true }),
  });
  const advice = adviceOn(skills).filter(({ rule }) => rule.startsWith('approval'));
  expect(advice.map(({ skill, rule }) => `${skill} ${rule}`).sort()).toEqual([
    'buy approval_in_step',
    'buy approval_in_undo',
    'far approval_elsewhere',
    'wrap approval_in_dependency',
    'wrap approval_in_fallback',
    'wrap approval_in_lookup',
  ]);
});

it('`run` needs --approve, and a scenario passes an approval only with mocks', async () => {
  const dir = makeFolder({
    ...skillFiles('refund', { requires_approval: RULE }, ECHO),
    ...skillFiles('take_back', { steps: [{ skill: 'refund', input: '${input}' }] }),
    'scenarios.yaml': `
- { name: It waits, skill: take_back, input: &large { amount: 900 }, real: [refund], expect: { error: APPROVAL_PENDING, calls: [] } }
- { name: It goes on, skill: take_back, input: *large, approved: true, mocks: { refund: { result: 1 } }, expect: { data: 1 } }
- { name: It is real, skill: take_back, input: *large, approved: true, real: [refund], expect: { ok: true } }`,
  });
  const env = { SKILLOPS_SKILLS_DIR: dir, SKILLOPS_DATA_DIR: makeFolder() };
  const run = ['run', 'take_back', '--input', '{"amount": 900}'];
  const [held, approved, { output }] = await Promise.all(
    [run, [...run, '--approve'], ['eval', dir]].map((args) => runCli(args, env)),
  );
  expect(held).toMatchObject({ code: 1, output: expect.stringContaining('add --approve') });
  expect(approved).toMatchObject({ code: 0, output: expect.stringContaining('"amount": 900') });
  expect(output).toMatch(/It is real.*cannot really run refund/s);
  expect(output).toMatch(/2 passed/);
});
