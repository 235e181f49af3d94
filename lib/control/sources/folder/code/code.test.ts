import { existsSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { makeFolder } from '@/lib/testing/files';
import { page, pythonSkill, scanFiles } from '../testing';

const own = (prefix) => [`${prefix}SKILL.md`, `${prefix}handler.py`];
const scanCode = (code, files = {}, options = {}) => scanFiles({ ...pythonSkill('one', '', code), ...files }, options);
const nodeSkill = (code, files = {}) =>
  scanFiles({ 'one/SKILL.md': page(), 'one/handler.ts': `${code}\nexport default () => 1;`, ...files });

describe('Python imports', () => {
  test('a skill that needs nothing is its own root, and reading it runs nothing', async () => {
    const scan = await scanCode('import json, types\nopen(__file__ + ".ran", "w")', { 'types.py': '' });
    expect(scan.skill('one').paths).toEqual(own(''));
    expect(scan.skill('one').definition).toMatchObject({ folder: '.', handler: { import_roots: ['.'], module: null } });
    expect(existsSync(path.join(scan.project, 'skills/one/handler.py.ran'))).toBe(false);
  });

  test('are followed through packages, from the skills folder and its parent', async () => {
    const scan = await scanCode('from base import Base\ndef later():\n    import shop.db.rows', {
      'base.py': 'from shop import money\nclass Base: ...',
      'unused.py': '',
      '../shop/__init__.py': '',
      '../shop/money.py': 'from .units import CENT',
      '../shop/units.py': 'from . import money\nCENT = 1',
      '../shop/db/rows.py': '',
      '../shop/unused.py': '',
    });
    const { paths, definition } = scan.skill('one');
    const shop = ['__init__', 'db/rows', 'money', 'units'].map((name) => `shop/${name}.py`);
    expect(paths).toEqual([...shop, 'skills/base.py', ...own('skills/one/')]);
    expect(definition.handler).toMatchObject({ import_roots: ['skills/one', 'skills', '.'], module: null });
    expect(scan.problems).toEqual([]);
  });

  test('a relative import out of the folder makes the handler part of a package', async () => {
    const scan = await scanCode('from ..common import x', { '__init__.py': '', 'common.py': 'x = 1' });
    expect(scan.skill('one').paths).toEqual(['skills/__init__.py', 'skills/common.py', ...own('skills/one/')]);
    expect(scan.skill('one').definition.handler.module).toBe('skills.one.handler');
  });

  test.each([
    'import os, sys\nsys.path.insert(0, os.path.join(os.path.dirname(__file__), "..", "lib"))\nimport tools',
    'import sys, pathlib\nLIB = pathlib.Path(__file__).resolve().parents[1] / "lib"\nsys.path.append(str(LIB))\nimport tools',
    'import importlib\nimportlib.import_module("lib.tools")',
  ])('%j finds its module', async (code) => {
    const scan = await scanCode(code, { 'lib/tools.py': '', 'lib/unused.py': '' });
    expect([scan.skill('one').paths, scan.problems]).toEqual([['lib/tools.py', ...own('one/')], []]);
  });

  test('the hash follows exactly what a skill uses, and not where the folder is', async () => {
    const files = { ...pythonSkill('two'), 'shared.py': 'x = 1' };
    const hashes = async (changes) =>
      (await scanCode('import shared', { ...files, ...changes })).skills.map((s) => s.hash);
    const [one, two] = await hashes({});
    expect(await hashes({ 'notes.md': '' })).toEqual([one, two]);
    expect(await hashes({ 'shared.py': 'x = 2' })).toEqual([expect.not.stringContaining(one), two]);
  });

  test.each([
    ['\nif x\n', {}, /^one.handler.py:2: .*SyntaxError/],
    ['import shared', { 'shared.py': '\n\nawait x' }, /^shared.py:3: .*SyntaxError/],
    ['\nfrom shop.gone import x', { 'shop/__init__.py': '' }, /^one.handler.py:2: .*"shop.gone"/],
    ['from .gone import x', {}, /^one.handler.py:1: .*".gone"/],
    ['', { 'one/handler.py': 'def main(): ...' }, /no `run`/],
    ['', { 'one/handler.ts': '' }, /two handlers/],
  ])('fault %# is an error with its place', async (code, files, cause) => {
    expect((await scanCode(code, files)).errors).toEqual([expect.stringMatching(cause)]);
  });

  test('a package that nothing installs is a warning, unless the code can do without it', async () => {
    const code = 'import lamp_sdk\ntry:\n    import lamp_extra\nexcept ImportError:\n    pass';
    expect((await scanCode(code)).warnings).toEqual([
      expect.stringMatching(/handler.py:1: .*"lamp_sdk".*requirements/),
    ]);
    const scan = await scanCode(code, { '../requirements.txt': '-r deps/a.txt', '../deps/a.txt': 'lamp-sdk' });
    expect([scan.skill('one').paths, scan.problems]).toEqual([
      ['deps/a.txt', 'requirements.txt', ...own('skills/one/')],
      [],
    ]);
    expect(scan.skill('one').definition.handler.packages).toBe('requirements.txt');
  });

  test('without Python, only Python skills are lost', async () => {
    const scan = await scanCode('', { 'two/SKILL.md': page() }, { python: '/no/such/python' });
    expect([scan.names, scan.errors]).toEqual([['two'], [expect.stringMatching(/SKILLOPS_PYTHON/)]]);
  });
});

describe('data that Python code names', () => {
  const data = {
    '../data/a.json': '',
    '../data/b.csv': '',
    '../data/.hidden': '',
    '../state/c.json': '',
    '../.env': '',
  };
  test.each([
    ['open("data/a.json")', ['data/a.json']],
    ['Path(__file__).parent.parent.parent / "data" / "a.json"', ['data/a.json']],
    ['ROOT = dirname(dirname(dirname(abspath(__file__))))\nopen(f"{ROOT}/data/b.csv")', ['data/b.csv']],
    ['(settings.ROOT / "data" / "a.json").read_text()', ['data/a.json']],
    ['os.path.join(ROOT, "data", f"{name}.csv")', ['data/b.csv']],
    ['DATA = Path(__file__).parents[2] / "data"', ['data/a.json', 'data/b.csv']],
    ['os.listdir("data")', ['data/a.json', 'data/b.csv']],
  ])('%j', async (code, paths) => {
    expect((await scanCode(code, data)).skill('one').paths).toEqual([...paths, ...own('skills/one/')]);
  });

  test.each([
    'x = {"data": 1}',
    'ROOT = Path(__file__).parent.parent.parent',
    'open(".env"); open("data/.hidden"); open("state/c.json"); open("/data/a.json")',
    'Path(ctx.data_dir) / "data" / "a.json"',
    'open("../../../../../../../etc/hostname")',
  ])('%j names none', async (code) => {
    expect((await scanCode(code, data)).skill('one').paths).toEqual(own(''));
  });

  test('the root holds every folder that a path passes through', async () => {
    const scan = await scanCode('open(Path(__file__).parents[2] / "skills" / "a.json")', { 'a.json': '' });
    expect(scan.skill('one').paths).toEqual(['skills/a.json', ...own('skills/one/')]);
  });
});

test('each variable that code reads but would not get is named with its remedy', async () => {
  const code = `import os, shared
NAME = "BY_CONSTANT"
os.environ["DECLARED"], os.getenv("FOR_ALL"), os.getenv("HOME"), os.environ.get(NAME), os.getenv("DATABASE_URL")`;
  const files = {
    ...pythonSkill('one', 'secrets: [DECLARED]', code),
    'shared.py': 'from os import environ\nenviron["SHARED"]',
  };
  expect((await scanFiles(files, { skillEnv: ['FOR_ALL', 'DATABASE_URL'] })).warnings).toEqual([
    expect.stringMatching(/^one.handler.py:3: .*BY_CONSTANT.*SKILLOPS_SKILL_ENV.*secrets: \[BY_CONSTANT\]/),
    expect.stringMatching(/DATABASE_URL.*another name/),
    expect.stringMatching(/^shared.py:2: .*SHARED/),
  ]);
});

describe('TypeScript and JavaScript', () => {
  test('CommonJS loads the same in a project of ES modules, such as a clone of SkillOps', async () => {
    const files = {
      'one/SKILL.md': page(),
      'one/handler.js': 'module.exports = () => require("../shared/rate.js").rate;',
      'two/SKILL.md': page(),
      'two/handler.ts': 'import { rate } from "../shared/rate.js";\nexport default () => rate;',
      'shared/rate.js': 'exports.rate = 2;',
    };
    const [alone, inside] = [
      await scanFiles(files),
      await scanFiles({ ...files, '../package.json': '{"type": "module"}' }),
    ];
    expect([inside.errors, inside.names]).toEqual([[], ['one', 'two']]);
    for (const name of inside.names) expect(inside.skill(name).files).toEqual(alone.skill(name).files);
  });

  test('imports, data and the package list are stored', async () => {
    const scan = await nodeSkill(
      "import { rate } from '../lib/rate.js';\nimport type { T } from '../lib/types';\nrate();",
      {
        'lib/rate.ts':
          "import pad from 'left-pad';\nexport const rate = () => pad(new URL('../data/a.json', import.meta.url));",
        'lib/types.ts': 'export type T = 1;',
        'data/a.json': '',
        'data/unused.json': '',
        'package.json': '{"dependencies": {"left-pad": "1"}}',
        'package-lock.json': '{}',
        '../package.json': '{}',
      },
    );
    const { paths, definition } = scan.skill('one');
    expect(paths).toEqual([
      'data/a.json',
      'lib/rate.ts',
      'one/SKILL.md',
      'one/handler.ts',
      'package-lock.json',
      'package.json',
    ]);
    expect([definition.handler, scan.problems]).toMatchObject([
      { entry: 'one/handler.ts', packages: 'package.json' },
      [],
    ]);
  });

  test('a folder built with join, and an alias from tsconfig.json, are followed', async () => {
    const scan = await nodeSkill(
      "import '@/lib/a';\nread(path.join(dirname(fileURLToPath(import.meta.url)), '..', 'mail', name));",
      {
        'tsconfig.json': '{"compilerOptions": {"paths": {"@/*": ["./*"]}}}',
        'lib/a.ts': 'console.log(1)',
        'mail/hello.txt': '',
      },
    );
    expect(scan.skill('one').paths).toEqual([
      'lib/a.ts',
      'mail/hello.txt',
      'one/SKILL.md',
      'one/handler.ts',
      'tsconfig.json',
    ]);
  });

  test.each([
    ['\nconst = 1;', {}, /^one.handler.ts:2: .*syntax error/],
    ["\n\nimport './gone';", {}, /^one.handler.ts:3: .*"\.\/gone"/],
    ['', { 'one/handler.ts': 'export const other = 1;' }, /no default function/],
    ['', { 'one/package.json': '{' }, /^one.package.json.*JSON/],
  ])('fault %# is an error with its place', async (code, files, cause) => {
    expect((await nodeSkill(code, files)).errors).toEqual([expect.stringMatching(cause)]);
  });

  test('variables and packages that the code would not get are warnings', async () => {
    const code = `import 'lamp-sdk/setup'; import 'node:fs'; // process.env.IN_COMMENT
const { ONE, TWO: two = 'x' } = process.env;
console.log(process.env.THREE, process.env['FOUR'], process.env.TZ);`;
    const expected = [/:1: .*"lamp-sdk"/, /:2: .* ONE/, /:2: .* TWO/, /:3: .* THREE/, /:3: .* FOUR/];
    expect((await nodeSkill(code)).warnings).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  });
});

test('a file outside the project is not quoted when an import or a tsconfig.json names it', async () => {
  const outside = `${makeFolder({ 'other.json': 'confidential' })}/other.json`;
  const importing = await nodeSkill(`import key from '${outside}'; console.log(key);`);
  const extending = await nodeSkill('', { 'one/tsconfig.json': `{"extends": "${outside}"}` });
  for (const { errors } of [importing, extending]) {
    expect(errors).toEqual([expect.stringContaining('cannot be stored')]);
    expect(errors[0]).not.toContain('confidential');
  }
});
