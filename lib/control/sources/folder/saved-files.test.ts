// Files as Windows and its editors save and name them.

import { expect, test } from 'vitest';
import { codeSkill, page, pythonSkill, RUN, scanFiles } from './testing';

/** `订单` stands for those two characters in GBK. */
const gbk = (text) => Buffer.from(text.replaceAll('订单', '\xb6\xa9\xb5\xa5'), 'latin1');
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');
const withPages = (files) => ({
  ...Object.fromEntries(Object.keys(files).map((file) => [`${file.split('/')[0]}/SKILL.md`, page()])),
  ...files,
});

test('code that is not UTF-8 is refused by that cause, unless it runs as it was written', async () => {
  const scan = await scanFiles(
    withPages({
      'a/handler.ts': gbk('// 订单\nexport default () => "订单";'),
      'b/handler.ts': utf16('export default () => 1;'),
      'c/handler.js': 'import names from "./names.json";\nexport default () => names;',
      'c/names.json': gbk('["订单"]'),
      'd/handler.py': gbk('def run(params): return "订单"'),
      'e/handler.py': utf16(RUN),
      'comment/handler.ts': gbk('// 订单\nexport default () => 1;'),
      'declared/handler.py': gbk('# coding: gbk\ndef run(params): return "订单"'),
      'meant/handler.ts': 'export default () => "\uFFFD";',
    }),
  );
  expect(scan.names).toEqual(['comment', 'declared', 'meant']);
  expect(scan.errors).toEqual(
    ['a/handler.ts:2', 'b/handler.ts', 'c/names.json', 'd/handler.py:1', 'e/handler.py'].map(
      (place) => `${place}: error: The encoding of the file is not UTF-8. Save it as UTF-8.`,
    ),
  );
});

test('the list of packages and the folder of the index are found in any letter case', async () => {
  const scan = await scanFiles({
    ...pythonSkill('one'),
    'one/Requirements.TXT': 'six',
    'requirements.txt': 'other',
    'Registry/Index.yaml': 'skills: [{ name: one, enabled: false }]',
  });
  expect(scan.problems).toEqual([]);
  expect(scan.skill('one')).toMatchObject({
    enabled: false,
    definition: { handler: { packages: 'Requirements.TXT' } },
  });
});

test('a file that cannot be read under its name is told the right one', async () => {
  const scan = await scanFiles({
    ...withPages({
      'a/Handler.PY': RUN,
      'b/HANDLER.TS': 'export default () => 1;',
      'c/handler.py.txt': RUN,
      'd/Package.json': '{}',
      'e/requirements.txt.txt': 'six',
      'f/Handler.py': RUN,
      'f/templates/handler.py.txt': RUN,
    }),
    'g/Handler.js': '',
  });
  const told = (file, severity, name) =>
    `${file}: ${severity}: The file is not read under this name. Rename it to ${name}.`;
  expect(scan.errors).toEqual([
    told('a/Handler.PY', 'error', 'handler.py'),
    told('b/HANDLER.TS', 'error', 'handler.ts'),
  ]);
  expect(scan.warnings).toEqual([
    told('c/handler.py.txt', 'warning', 'handler.py'),
    told('d/Package.json', 'warning', 'package.json'),
    told('e/requirements.txt.txt', 'warning', 'requirements.txt'),
    expect.stringMatching(/^g\/Handler.js: .*a handler but no definition/),
  ]);
  expect(scan.skill('f').definition.kind).toBe('code');
});

test('a tab among spaces gets a warning, and a no-break space after a key in a list is a space', async () => {
  const scan = await scanFiles({
    ...codeSkill('mixed', 'parameters:\n  id:\n    type: string\n\tdescription: string'),
    ...codeSkill('pasted', 'parameters:\n  - name:\u00a0id\n    type: string'),
    ...codeSkill('tabs', 'parameters:\n\tid:\n\t\ttype: string'),
  });
  expect(scan.warnings).toEqual([expect.stringMatching(/^mixed\/SKILL.md:6: .*indented with a tab/)]);
  for (const name of ['pasted', 'tabs'])
    expect(scan.skill(name).definition.parameters.properties).toEqual({ id: { type: 'string' } });
});
