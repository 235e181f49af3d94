import { existsSync, readdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { lockDataFolder } from '@/lib/platform/data-folder';
import { packagePath } from '@/lib/platform/paths';
import { run, runCli } from '@/lib/testing/cli';
import { makeFolder, writeFiles } from '@/lib/testing/files';

function project(files = {}) {
  const root = makeFolder(files);
  const env = {
    SKILLOPS_SKILLS_DIR: `${root}/skills`,
    SKILLOPS_DATA_DIR: `${root}/data`,
    // It has pytest, which spares these tests an install.
    SKILLOPS_PYTHON: existsSync(packagePath('.venv')) ? packagePath('.venv/bin/python') : undefined,
  };
  const skillops = (...args) => runCli(args, env);
  const json = async (...args) => {
    const { code, output } = await skillops(...args, '--json');
    return { code, ...JSON.parse(output.slice(output.indexOf('{'))) };
  };
  return { root, skillops, json };
}

const READ_ONLY =
  '---\ndescription: Echoes.\nread_only: true\nparameters:\n  word: {type: string, required: true}\n---';
const statuses = ({ checks }) => checks.map(({ check, status }) => `${check} ${status}`).join(', ');

test.each([
  [[], 'handler.ts', 'export default () => ({ greeting: "Go away" });'],
  [['--python'], 'handler.py', 'def run(name): return {"greeting": "Go away"}'],
])('a new skill %j runs and passes until it is broken, beside a running server', async (flags, handler, broken) => {
  const { root, skillops, json } = project();
  onTestFinished(await lockDataFolder(`${root}/data`));
  expect(await skillops('new', 'greet', ...flags)).toMatchObject({ code: 0 });
  expect(await json('run', 'greet', '--input', '{"name": "世界"}')).toMatchObject({
    code: 0,
    data: { greeting: 'Hello, 世界!' },
  });
  expect(statuses((await json('test')).skills[0])).toBe('import passed, tests passed, leaks passed');
  expect(readdirSync(`${root}/skills/greet`)).toHaveLength(3);

  writeFiles(`${root}/skills/greet`, { [handler]: broken });
  expect(await skillops('test', 'greet')).toMatchObject({ code: 1, output: expect.stringContaining('Go away') });
});

test('run refuses an input that is not UTF-8, which it would garble', async () => {
  const args = ['run', 'a', '--dir', makeFolder(), '--input', '-'];
  const running = run(process.execPath, [String(process.env.TEST_QUICK_SERVER), ...args]);
  running.child.stdin.end(Buffer.from('{"word": "caf\xe9"}', 'latin1'));
  await expect(running).rejects.toThrow('The input is not UTF-8');
});

test('new refuses a bad or taken name', async () => {
  const { root, skillops } = project({ 'skills/a/SKILL.md': '---\nname: b\ndescription: B.\n---' });
  for (const [name, said] of [
    ['../up', /A name is/],
    ['a', /already exists/],
    ['b', /already defines b/],
  ])
    expect(await skillops('new', name)).toMatchObject({ code: 1, output: expect.stringMatching(said) });
  expect(readdirSync(`${root}/skills`)).toEqual(['a']);
});

test('run fails with the cause', async () => {
  const { skillops, json } = project({
    'skills/fails/SKILL.md': READ_ONLY,
    'skills/fails/handler.js': 'export default () => { console.log("trying"); throw new Error("no luck"); }',
    'skills/unread/SKILL.md': '---\nname: unread\n---',
  });
  const input = ['--input', '{"word": "a"}'];
  const failing = (said) => ({ code: 1, output: expect.stringMatching(said) });
  expect(await skillops('run', 'fails', ...input)).toMatchObject(failing(/\[fails\] trying\n.*handler.js:1/));
  expect(await json('run', 'fails', ...input, '--dry-run')).toMatchObject({ code: 0, dry_run: true });
  expect(await json('run', 'fails')).toMatchObject({ code: 1, error: { code: 'INVALID_PARAMS' } });
  expect(await skillops('run', 'fails', '--input', '{word')).toMatchObject(failing(/--input is not JSON/));
  expect(await skillops('run', 'unread')).toMatchObject(failing(/unread\/SKILL.md.*description/));
  expect(await skillops('test', 'unread')).toMatchObject(failing(/unread\/SKILL.md.*description/));
  expect(await skillops('test')).toMatchObject(failing(/some did not load/));
});

test('test finds leaks and broken imports, and leaves the real data alone', async () => {
  const { root, json } = project({
    'skills/skills.yaml': 'skills:\n  - {name: on_self, module: shop.echo, class_name: Echo}',
    'skills/shop/echo.py': `import asyncio
class Echo:
    description = "Echoes."
    read_only = True
    params = {"word": {"type": "string", "required": True}}
    def __init__(self, registry=None): pass
    async def execute(self, word):
        self.word = word
        await asyncio.sleep(0.05)
        return self.word.upper()`,
    'tests/test_echo.py': 'from shop.echo import Echo\ndef test_is_read_only(): assert Echo.read_only',
    'skills/sticky/SKILL.md': READ_ONLY,
    'skills/sticky/handler.js': 'let first; export default ({ word }) => (first ??= word);',
    'skills/clean/SKILL.md': READ_ONLY,
    'skills/clean/handler.js': `import { writeFileSync } from 'node:fs';
      export default ({ word }, ctx) => {
        writeFileSync(ctx.dataDir + '/touched', '');
        return { word, at: new Date(), id: crypto.randomUUID() };
      }`,
    'skills/unimportable/SKILL.md': READ_ONLY,
    'skills/unimportable/handler.py': 'import os\nos.environ["UNSET"]\ndef run(word): pass',
  });
  const { code, skills } = await json('test');
  expect(code).toBe(1);
  expect(Object.fromEntries(skills.map((skill) => [skill.name, statuses(skill)]))).toEqual({
    on_self: 'import passed, tests passed, leaks failed',
    sticky: 'import passed, tests skipped, leaks failed',
    clean: 'import passed, tests skipped, leaks passed',
    unimportable: 'import failed',
  });
  expect(existsSync(`${root}/data/skill-data`)).toBe(false);
});

test('a test beside a manifest gets an executor, and a skipped check is not shown as ok', async () => {
  const { skillops } = project({
    'skills/shop/skills.yaml': '- {name: order_query, module: orders, class_name: QueryOrder}',
    'skills/shop/orders.py': `class QueryOrder:
    "Finds an order."
    params = {"name": {"type": "string", "required": True}}
    def execute(self, name): return {"owner": name}`,
    'skills/shop/tests/test_query_order.py': `import pytest
@pytest.mark.asyncio
async def test_found(executor):
    answer = await executor.execute_skill("order_query", name="艾达")
    assert answer["ok"] and answer.result == {"owner": "艾达"} and answer["error"] is None
class TestRefused:
    async def test_no_name(self, executor):
        assert (await executor.execute_skill("order_query"))["error"] == "INVALID_PARAMS"`,
    'skills/wrong/SKILL.md': READ_ONLY,
    'skills/wrong/handler.py': 'def run(word): return word',
    'skills/wrong/test_it.py': 'async def test_it(executor):\n    assert (await executor.execute_skill("wrong")).ok',
  });
  const { output } = await skillops('test');
  expect(output).toMatch(/^part order_query: import passed, tests passed, leaks skipped .*read_only: true/m);
  expect(output).toMatch(/^FAIL wrong: import passed, tests failed/m);
  expect(output).toContain('0 passed, 1 only partly checked, 1 failed.');
});

test.each(['module', 'commonjs'])("a %s skill's own tests find its packages", async (type) => {
  const { json } = project({
    'skills/a/SKILL.md': '---\ndescription: A.\n---',
    'skills/a/package.json': JSON.stringify({ type, dependencies: { word: 'file:./vendor' } }),
    'skills/a/vendor/package.json': '{"name": "word", "version": "1.0.0"}',
    'skills/a/vendor/index.js': 'exports.word = "hello";',
    'skills/a/handler.ts': 'import { word } from "word"; export default () => word;',
    'skills/a/handler.test.ts':
      'import assert from "node:assert"; import run from "./handler"; assert.equal(run(), "hello");',
  });
  expect(statuses((await json('test')).skills[0])).toBe('import passed, tests passed, leaks skipped');
});
