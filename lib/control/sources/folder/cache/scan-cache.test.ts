import {
  chmodSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { run } from '@/lib/testing/cli';
import { type Files, makeFolder, writeFiles } from '@/lib/testing/files';
import { Bundler } from '../code/bundler';
import { PythonModules } from '../code/python-modules';
import type { ScanOptions } from '../options';
import { codeSkill, page, pythonSkill, RUN, scanAt } from '../testing';
import { cacheFileOf } from './cache-file';

/** What a path may hold: text, nothing, a link, or text that is executable. A project starts with the first of each. */
type Form = string | null | { link: string } | { executable: string };
type Forms = Record<string, Form[]>;

function put(project: string, name: string, form: Form) {
  const file = path.join(project, 'skills', name);
  const isText = typeof form === 'string';
  // Text is written in place and given one fixed time, so that neither the inode nor the time shows the edit.
  if (!isText || !existsSync(file) || statSync(file).ino !== lstatSync(file).ino) rmSync(file, { force: true });
  if (form === null) return;
  mkdirSync(path.dirname(file), { recursive: true });
  if (!isText && 'link' in form) return symlinkSync(form.link, file);
  writeFileSync(file, isText ? form : form.executable);
  chmodSync(file, isText ? 0o644 : 0o755);
  utimesSync(file, 1e9, 1e9);
}

function projectWith(files: Files) {
  const project = makeFolder();
  writeFiles(path.join(project, 'skills'), files);
  return project;
}

/** It waits first, since the cache keeps nothing whose files changed just as the scan began. */
async function scanCached(project: string, options: Partial<ScanOptions> = {}) {
  await sleep(25);
  return scanAt(project, { ...options, useCache: true });
}

const plain = ({ skill, ...scan }: Awaited<ReturnType<typeof scanAt>>) => scan;
const cacheOf = (project: string) => cacheFileOf(path.join(project, 'state'));

/** Makes each edit once, in a random order. Some are undone at once, so that most edits meet a project that loads. */
async function checkEdits(forms: Forms, numRuns: number, keepsSome: boolean) {
  const edits = Object.entries(forms).flatMap(([name, [, ...others]]) => others.map((form) => ({ name, form })));
  const order = fc.shuffledSubarray(edits, { minLength: edits.length });
  const property = fc.asyncProperty(order, fc.infiniteStream(fc.nat(2)), async (sequence, dice) => {
    const project = makeFolder();
    for (const [name, [first = null]] of Object.entries(forms)) put(project, name, first);
    expect((await scanCached(project)).errors).toEqual([]);
    for (const { name, form } of sequence) {
      const before = readFileSync(cacheOf(project));
      put(project, name, form);
      const [cached, fresh] = await Promise.all([scanCached(project), scanAt(project)]);
      expect(plain(cached), `${name}: ${JSON.stringify(form)}`).toEqual(plain(fresh));
      if (keepsSome && dice.next().value === 0) continue;
      put(project, name, forms[name]?.[0] ?? null);
      if (!keepsSome) writeFileSync(cacheOf(project), before);
    }
  });
  await fc.assert(property, { seed: 21, numRuns, endOnFailure: true });
}

const reads = (variable: string) => `export const value = process.env.${variable};`;
const handler = (...imports: string[]) =>
  `${imports.map((one) => `import '${one}';`).join('')} export default () => 1;`;
const aliases = (target: string) => JSON.stringify({ compilerOptions: { paths: { '@/*': [`${target}/*`] } } });

const NODE: Forms = {
  'a/SKILL.md': [page('tags: [x]'), page('tags: [y]'), page('dependencies: [b]\ntimeuot: 1'), page('name: b'), null],
  'a/handler.ts': [handler('../lib/util', '../lib/kit', 'left-pad'), handler('../b/handler'), 'export default (', null],
  'a/data.txt': ['1', '2', { executable: '1' }, { link: '../lib/data.txt' }, { link: '../../../outside' }, null],
  'a/secrets.json': [null, '{}'],
  'a/inner/SKILL.md': [null, page()],
  'a/inner/note.txt': ['1'],
  'a/a.test.ts': [null, ''],
  'a/scenarios.yaml': [null, '- name: works\n  input: {}\n'],
  'b/SKILL.md': [page(), page('preconditions:\n  - "true"\n  - input.missing >')],
  'b/handler.js': [`try { require('../lib/maybe'); } catch {} ${handler('@/aliased')}`],
  'c/SKILL.md': [page()],
  'c/handler.ts': [`export default (name) => [import('../parts/' + name + '.js')];`],
  'd/SKILL.md': [page()],
  'd/handler.ts': [`import { unused } from '../lib/typed'; export default () => read('../lib/rates.csv');`],
  'guide/SKILL.md': [page('name: manual'), page('name: manual\nenabled: false')],
  'guide/handler.ts': [null, handler()],
  'guide/linked.txt': [{ link: '../lib/data.txt' }, { link: '../lib/other.txt' }],
  'lib/data.txt': ['1', '2', null],
  'lib/other.txt': ['3'],
  'lib/rates.csv': [null, '1'],
  'lib/typed.ts': [`export const unused = process.env.TYPED;`],
  'lib/util.js': [reads('AAA'), reads('BBB'), `import './maybe';`, { link: 'kit/index.js' }, null],
  'lib/util.ts': [null, reads('CCC')],
  'lib/kit/index.js': [reads('DDD')],
  'lib/kit/index.ts': [null, reads('EEE')],
  'lib/kit/package.json': [null, '{"main":"../typed.ts"}'],
  'lib/kit.ts': [null, reads('FFF')],
  'lib/maybe.js': [null, reads('GGG')],
  'lib/aliased.js': [reads('HHH'), null],
  'lib/aliased.ts': [null, reads('III')],
  'parts/one.js': [reads('JJJ')],
  'parts/two.js': [null, reads('KKK')],
  'tsconfig.json': ['{"extends":"./base"}', '{"compilerOptions":{"verbatimModuleSyntax":true}}', null],
  'base.json': [aliases('./lib'), aliases('./gone'), '{"compilerOptions":{"verbatimModuleSyntax":true}}'],
  'b/tsconfig.json': [null, '{}'],
  'package.json': ['{}', '{"dependencies":{"left-pad":"1"}}', '{', null],
  'package-lock.json': [null, '{}'],
  '../package.json': [null, '{'],
  'registry/index.yaml': [
    '- { name: guide, owner: ann }',
    '- { name: guide, owner: bob }',
    '- { name: a, enabled: false }',
    '\n- { name: guide, owner: ann }',
    '[',
    null,
  ],
};

const entry = '- { name: k, module: kinds.k, class_name: K }\n';
const PYTHON: Forms = {
  'p/SKILL.md': [page()],
  'p/handler.py': [`import shared, absent\n${RUN}`],
  'shared.py': ['TEXT = "one"', 'TEXT = "two"', 'TEXT = ('],
  'p/shared.py': [null, ''],
  'absent.py': [null, ''],
  'requirements.txt': [null, '# none'],
  'skills.yaml': [entry, `\n${entry}`, null],
  'kinds/SKILL.md': [page('name: k')],
  'kinds/k.py': [
    `import shared\nclass K:\n  description = shared.TEXT + open(__file__[:-4] + "".join(reversed("txt.x"))).read()\n  def execute(self): pass`,
  ],
  'kinds/x.txt': ['1', '2'],
};

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

describe('a cached scan equals a fresh one', () => {
  it('after any one edit of TypeScript, instructions or the index', () => checkEdits(NODE, 1, false));
  it('after edits that build on each other', () => checkEdits(NODE, 1, true));
  it('after any one edit of Python or a manifest', () => checkEdits(PYTHON, 1, false));

  it('when a file is edited after the compiler has read it', async () => {
    const project = projectWith({ ...codeSkill('a'), 'a/handler.js': handler('../x.js'), 'x.js': '', 'y.js': '' });
    const { bundle } = Bundler.prototype;
    vi.spyOn(Bundler.prototype, 'bundle').mockImplementationOnce(async function (this: Bundler, ...given) {
      const built = await bundle.apply(this, given);
      put(project, 'x.js', `import './y';`);
      return built;
    });
    expect((await scanCached(project)).skill('a').paths).not.toContain('y.js');
    expect((await scanCached(project)).skill('a').paths).toContain('y.js');
  });

  it('after a setting changes, or a package is installed', async () => {
    const project = projectWith(pythonSkill('p', '', 'import os, extra\nos.environ["REGION"]'));
    const venv = path.join(project, 'venv');
    await run('python3', ['-m', 'venv', '--without-pip', venv]);
    const options = { python: path.join(venv, 'bin/python'), skillEnv: ['REGION'] };
    expect((await scanCached(project, { python: options.python })).warnings).toHaveLength(2);
    expect((await scanCached(project, options)).warnings).toHaveLength(1);
    const [version = ''] = readdirSync(path.join(venv, 'lib'));
    writeFiles(path.join(venv, 'lib', version, 'site-packages'), { 'extra.py': '' });
    expect((await scanCached(project, options)).warnings).toEqual([]);
  });
});

describe('the cache', () => {
  it('builds and imports only what has changed', async () => {
    const imports = path.join(makeFolder(), 'imports');
    const listed = (name: string) => `- { name: ${name}, module: ${name}, class_name: K, description: Does it. }\n`;
    // It writes through C, where the loader does not see it.
    const marks = (name: string) =>
      `import ctypes\nc = ctypes.CDLL(None)\nc.write(c.open(b"${imports}", ${constants.O_WRONLY | constants.O_APPEND}), b"${name}", 1)\nclass K:\n  def execute(self): pass`;
    writeFileSync(imports, '');
    const project = projectWith({
      ...codeSkill('a'),
      ...codeSkill('b'),
      ...pythonSkill('p', '', 'import json'),
      'b/handler.js': handler('../shared.js'),
      'shared.js': '',
      'package.json': '{}',
      'skills.yaml': listed('k'),
      'k.py': marks('k'),
    });
    const first = await scanCached(project);
    const [bundled, parsed] = [vi.spyOn(Bundler.prototype, 'bundle'), vi.spyOn(PythonModules.prototype, 'read')];
    const written = statSync(cacheOf(project)).ctimeMs;
    expect(plain(await scanCached(project))).toEqual(plain(first));
    expect([bundled.mock.calls, parsed.mock.calls, statSync(cacheOf(project)).ctimeMs]).toEqual([[], [], written]);

    const more = { ...codeSkill('c'), 'skills.yaml': listed('m') + listed('k'), 'm.py': marks('m') };
    writeFiles(path.join(project, 'skills'), more);
    expect((await scanCached(project)).names).toEqual(['a', 'b', 'c', 'k', 'm', 'p']);
    expect(bundled.mock.calls.map(([file]) => path.basename(path.dirname(file)))).toEqual(['c']);
    expect(parsed.mock.calls.filter(([file]) => file.endsWith('handler.py'))).toEqual([]);
    expect(readFileSync(imports, 'utf8')).toBe('km');
  });

  it('holds no credential, and no class that reads a secret', async () => {
    const project = projectWith({
      ...codeSkill('plain'),
      'remote/SKILL.md': page(
        'remote:\n  url: https://example.com/x\n  headers: { Authorization: Bearer hunter2hunter2 }',
      ),
      'skills.yaml': '- { name: k, module: k, class_name: K, secrets: [TOKEN] }',
      'k.py': 'import os\nclass K:\n  description = os.getenv("TOKEN", "unset")\n  def execute(self): pass',
    });
    for (const token of [undefined, 'hunter3', 'hunter4']) {
      vi.stubEnv('TOKEN', token);
      const scan = await scanCached(project);
      expect([scan.names, scan.skill('k').definition.description]).toEqual([
        ['k', 'plain', 'remote'],
        token ?? 'unset',
      ]);
      expect(readFileSync(cacheOf(project), 'utf8')).toMatch(/^(?!.*hunter).*plain/s);
    }
  });

  it('is done without when it is damaged or cannot be written, and forgets a removed skill', async () => {
    const project = projectWith({ ...codeSkill('first'), ...codeSkill('second') });
    const fresh = plain(await scanAt(project));
    expect(existsSync(path.join(project, 'state'))).toBe(false);
    await scanCached(project);
    const sound = readFileSync(cacheOf(project), 'utf8');
    for (const damaged of ['', sound.slice(0, -9), sound.replace('Does a thing', 'Does no harm')]) {
      writeFileSync(cacheOf(project), damaged);
      expect(plain(await scanCached(project))).toEqual(fresh);
      expect(readFileSync(cacheOf(project), 'utf8')).toBe(sound);
    }
    rmSync(path.join(project, 'skills/second'), { recursive: true });
    await scanCached(project);
    expect(readFileSync(cacheOf(project), 'utf8')).toMatch(/^(?!.*second).*first/s);

    rmSync(path.dirname(cacheOf(project)), { recursive: true });
    writeFileSync(path.dirname(cacheOf(project)), 'A file where the folder should be.');
    expect(plain(await scanCached(project))).toEqual(plain(await scanAt(project)));
  });
});
