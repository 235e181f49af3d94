import { expect, test } from 'vitest';
import { runCli } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { ECHO, skillFiles } from '@/lib/testing/skills';

const good = { 'lamps/SKILL.md': '---\ndescription: Mends lamps.\ntriggers: my lamp broke\nundo: nobody\n---' };
const bad = { 'rugs/SKILL.md': '---\ndescription: Cleans rugs.\nread_only: maybe\n---' };
// A checkout says on stderr when it rebuilds itself.
const answerIn = (output) => output.replace(/^.*\.\.\.\n/gm, '');

test('--json lists skills and problems, and an error gives exit code 1', async () => {
  const { code, output } = await runCli(['validate', makeFolder({ ...good, ...bad }), '--json', '--no-lint'], {});
  expect(code).toBe(1);
  expect(JSON.parse(answerIn(output))).toMatchObject({
    skills: [
      {
        name: 'lamps',
        version: '1.0.0',
        description: 'Mends lamps.',
        triggers: ['my lamp broke'],
        parameters: { type: 'object', properties: {} },
      },
    ],
    problems: [
      { file: 'rugs/SKILL.md', line: 3, severity: 'error', skill: 'rugs', message: expect.stringContaining('maybe') },
      { file: 'lamps/SKILL.md', line: 4, severity: 'warning' },
    ],
  });
});

test('the folder defaults to the setting, and a warning does not fail the command', async () => {
  const { code, output } = await runCli(['validate', '--no-lint'], { SKILLOPS_SKILLS_DIR: makeFolder(good) });
  expect(code).toBe(0);
  expect(answerIn(output)).toMatch(/^lamps\/SKILL.md:4: warning: .*\n\n1 skill loaded, 0 errors, 1 warning\.\n$/);
});

test('lint is advice: it names its rule, and fails nothing', async () => {
  const folder = makeFolder({ 'lamps/SKILL.md': '---\ndescription: Mends\u200b lamps.\nremote: elsewhere\n---' });
  const { code, output } = await runCli(['validate', folder, '--json'], {});
  expect(code).toBe(0);
  expect(JSON.parse(answerIn(output)).problems).toMatchObject([
    { file: 'lamps/SKILL.md', severity: 'warning', strong: true, message: expect.stringContaining('U+200B') },
    ...['name', 'summary_missing', 'description_short', 'no_when', 'no_not_for'].map((rule) => ({ rule })),
  ]);
});

test('advice covers the code, the tests and the other skills of the folder', async () => {
  const parameters = { city: { type: 'string' }, day: { type: 'string' } };
  const folder = makeFolder({
    ...skillFiles('search_docs', {}, 'let last;\nexport default (input) => (last = input);'),
    ...skillFiles('get_rain', { parameters, read_only: false }, ECHO),
    ...skillFiles('get_wind', { parameters, read_only: true }, ECHO),
    'get_rain/scenarios.yaml': '[]',
    'get_wind/handler.test.ts': '',
  });
  const { problems } = JSON.parse(answerIn((await runCli(['validate', folder, '--json'], {})).output));
  const found = problems.map(({ file, line, rule }) => `${file}${line ? `:${line}` : ''} ${rule}`);
  expect(found.filter((text) => /looks_like|no_schema|no_tests|_state|same_/.test(text))).toEqual([
    'get_rain/SKILL.md same_parameters',
    'get_wind/SKILL.md same_parameters',
    'search_docs/SKILL.md looks_like_read',
    'search_docs/SKILL.md no_schema',
    'search_docs/SKILL.md no_tests',
    'search_docs/handler.ts:1 module_state',
  ]);
});

test('an empty folder gets a warning', async () => {
  expect((await runCli(['validate', makeFolder()], {})).output).toContain('0 skills loaded, 0 errors, 1 warning.');
});

test('the sample skills have no problem', async () => {
  const { code, output } = await runCli(['validate', 'skills'], {});
  expect([code, output]).toEqual([0, expect.stringContaining('0 errors, 0 warnings')]);
});
