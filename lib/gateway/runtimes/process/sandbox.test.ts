// These need bubblewrap. Every file and server that a handler tries to reach is set up here.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, readlinkSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { readSettings } from '@/lib/platform/settings';
import { runCli } from '@/lib/testing/cli';
import { makeFolder, writeFiles } from '@/lib/testing/files';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { contractSkill, failure, skillOf, startPool } from './testing';

afterEach(() => vi.unstubAllEnvs());

const shop = createServer((_, response) => response.end('open'));
let url: string;
beforeAll(async () => {
  await once(shop.listen(0, '127.0.0.1'), 'listening');
  url = `http://localhost:${shop.address().port}/`;
});
afterAll(() => shop.close());

/** The project lies in a folder that every sandbox sees, as it does in an install under /usr. */
function startSandboxed(options = {}) {
  const system = makeFolder({
    'library.txt': 'public',
    'project/.env': 'private',
    'project/skills/other/SKILL.md': 'private',
    'data/secret.key': 'private',
    'data/secret.json': '"private"',
  });
  const { sandbox, dataDir } = readSettings({
    SKILLOPS_SANDBOX: 'bubblewrap',
    SKILLOPS_SANDBOX_PATHS: system,
    SKILLOPS_DATA_DIR: `${system}/data`,
    SKILLOPS_SKILLS_DIR: `${system}/project/skills`,
  });
  return { ...startPool({ sandbox, dataDir, ...options }), system };
}

/** Process ids are private to a sandbox, so a sandbox is known by its namespace. */
function processesIn(namespace: string): string[] {
  return readdirSync('/proc').filter((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/ns/pid`) === namespace && readFileSync(`/proc/${pid}/cmdline`).length > 0;
    } catch {
      return false;
    }
  });
}

const PROBES = {
  js: `
import { spawn } from 'node:child_process';
import fs from 'node:fs';
const attempt = (work) => { try { return work() ?? true; } catch { return null; } };
export default async ({ read = [], write = [], get, daemon, die }, ctx) => {
  if (die) process.kill(process.pid, 'SIGKILL');
  if (daemon) spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
  return {
    written: write.map((file) => attempt(() => fs.writeFileSync(file.replace('DATA', ctx.dataDir), 'mine'))),
    read: read.map((file) => attempt(() => fs.readFileSync(file.replace('DATA', ctx.dataDir), 'utf8'))),
    got: get ? await (await fetch(get)).text() : null,
    namespace: fs.readlinkSync('/proc/self/ns/pid'),
    processes: fs.readdirSync('/proc').filter(Number).length,
    dataDir: ctx.dataDir,
  };
};`,
  py: `
import os, pathlib, subprocess, urllib.request
def attempt(work):
    try: return work()
    except OSError: return None
def run(params, ctx):
    at = lambda file: pathlib.Path(file.replace("DATA", ctx.data_dir))
    if params.get("die"): os.kill(os.getpid(), 9)
    if params.get("daemon"): subprocess.Popen(["sleep", "600"], start_new_session=True)
    return {
        "written": [attempt(lambda: at(file).write_text("mine") > 0) for file in params.get("write", [])],
        "read": [attempt(at(file).read_text) for file in params.get("read", [])],
        "got": urllib.request.urlopen(params["get"]).read().decode() if "get" in params else None,
        "namespace": os.readlink("/proc/self/ns/pid"),
        "processes": sum(name.isdigit() for name in os.listdir("/proc")),
    }`,
};

describe.each(['js', 'py'])('a sandboxed %s handler', (language) => {
  const probe = (changes = {}) => skillOf({ [`handler.${language}`]: PROBES[language], 'own.txt': 'own' }, changes);

  test('sees its own files and no others, and writes only to its data and /tmp', async () => {
    const { data, dataDir, system } = startSandboxed();
    const neighbour = probe({ name: 'neighbour' });
    await data(neighbour, { write: ['/tmp/neighbour.txt'] });
    const hidden = [
      `${dataDir}/secret.key`,
      `${dataDir}/versions/${neighbour.hash}/own.txt`,
      `${system}/project/.env`,
      `${system}/project/skills/other/SKILL.md`,
      `${makeFolder({ 'elsewhere.txt': 'private' })}/elsewhere.txt`,
      '/tmp/neighbour.txt',
    ];
    const readOnly = ['own.txt', 'new.txt', `${system}/new.txt`, `${dataDir}/new.txt`, 'DATA/.teams/new.txt'];
    expect(
      await data(probe(), {
        read: ['own.txt', `${system}/library.txt`, ...hidden],
        write: ['DATA/kept.txt', '/tmp/own.txt', ...readOnly],
      }),
    ).toMatchObject({
      read: ['own', 'public', ...hidden.map(() => null)],
      written: [true, true, ...readOnly.map(() => null)],
      processes: 2,
    });
    expect(readFileSync(`${dataDir}/skill-data/kept.txt`, 'utf8')).toBe('mine');

    const [status, mounts] = (await data(probe(), { read: ['/proc/self/status', '/proc/self/mounts'] })).read;
    expect(status).toMatch(/CapEff:\s0+\nCapBnd:\s0+\n.*NoNewPrivs:\s1/s);
    expect(mounts).toMatch(/^proc \/proc proc ro,/m);
  });

  test('has the network only if it says so', async () => {
    const { run, data } = startSandboxed();
    expect(await run(probe(), { get: url })).toMatchObject(
      failure({
        reason: 'ERR_NETWORK_NOT_DECLARED',
        retryable: false,
        message: expect.stringContaining('`network: true`'),
      }),
    );
    expect(await data(probe({ network: true }), { get: url })).toMatchObject({ got: 'open' });
  });

  test('keeps the contract: secrets, printing, ctx.call, timeouts, exits and memory', async () => {
    vi.stubEnv('OWN', 'two\nlines');
    const { run, data } = startSandboxed();
    const skill = contractSkill(language, { secrets: ['OWN'], memory_mb: 16 });
    expect(await data(skill, { do: 'env' })).toMatchObject({ OWN: 'two\nlines', HOME: '/tmp' });
    expect((await run(skill, { do: 'print', value: 1 })).printed).toMatch(/^a 1\nb 1\n.*c 1\nd 1\n$/);
    expect(await data(skill, { do: 'ask', skill: 'other', value: {} })).toEqual({ name: 'other', asked: {} });
    const error = {
      code: 'NETWORK_UNAVAILABLE',
      reason: 'ECONNREFUSED',
      message: 'Down.',
      hint: null,
      retryable: true,
    };
    expect(
      await run(skill, { do: 'ask', skill: 'other', value: {} }, { call: async () => ({ ok: false, error }) }),
    ).toMatchObject(failure({ reason: 'ECONNREFUSED', message: 'Down.' }));
    expect(await run(skill, { do: 'spin' }, { deadline: performance.now() + 300 })).toMatchObject(
      failure({ kind: 'timeout' }),
    );
    expect(await run(skill, { do: 'exit' })).toMatchObject(
      failure({ message: "The skill's process exited with code 3." }, { printed: 'last words\n' }),
    );
    expect(await run(skill, { do: 'hog' })).toMatchObject(failure({ kind: 'memory' }));
  });

  test('leaves no process behind, not even a daemon', async () => {
    const { pool, run, data } = startSandboxed();
    const first = await data(probe(), { daemon: true });
    await expect.poll(() => processesIn(first.namespace)).toHaveLength(3);
    expect(await run(probe(), { die: true })).toMatchObject(
      failure({ message: "The skill's process was killed by SIGKILL." }),
    );
    await expect.poll(() => processesIn(first.namespace)).toEqual([]);
    const second = await data(probe(), { daemon: true });
    await pool.close();
    await expect.poll(() => processesIn(second.namespace)).toEqual([]);
  });
});

test('the compiler cannot follow an import or a tsconfig.json out of the version', async () => {
  const { run, dataDir } = startSandboxed();
  const importing = skillOf({ 'handler.ts': `import key from '${dataDir}/secret.json'; export default () => key;` });
  expect(await run(importing)).toMatchObject(
    failure({ kind: 'load_failed', message: expect.stringMatching(/Could not resolve .*\(handler.ts, line 1\)/) }),
  );
  const extending = skillOf({
    'handler.ts': 'export default () => 1;',
    'tsconfig.json': JSON.stringify({ extends: `${dataDir}/secret.key` }),
  });
  expect(await run(extending)).toMatchObject({ ok: true, data: 1 });
});

test("a package's script gets the network and the registry's address, but no credential, cache or other file", async () => {
  const { data, dataDir } = startSandboxed();
  const home = makeFolder({
    '.npmrc': `registry=${url.replace('//', '//me:private@')}\n//localhost/:_authToken=private\n`,
  });
  for (const [name, value] of Object.entries({
    npm_config_userconfig: `${home}/.npmrc`,
    npm_config_cache: `${home}/cache`,
    npm_config__authToken: 'private',
    NPM_TOKEN: 'private',
    OWN: 'private',
    LISTED_TOKEN: 'given',
    SKILLOPS_INSTALL_ENV: 'LISTED_TOKEN',
  }))
    vi.stubEnv(name, value);
  const script = `
const fs = require('fs');
const read = (file) => fs.existsSync(file) && fs.readFileSync(file, 'utf8');
const files = ['${dataDir}/secret.key', '${home}/.npmrc', process.env.HOME + '/.npmrc'].map(read);
fetch('${url}').then(async (got) => fs.writeFileSync('seen.json', JSON.stringify({ files, env: process.env, got: await got.text() })));`;
  const skill = skillOf(
    {
      'handler.ts': 'import { seen } from "nosy"; export default () => seen;',
      'package.json': '{"dependencies": {"nosy": "file:nosy"}}',
      '.npmrc': 'ignore-scripts=false\nupdate-notifier=false',
      'nosy/package.json': '{"name": "nosy", "version": "1.0.0", "scripts": {"install": "node look.js"}}',
      'nosy/look.js': script,
      'nosy/index.js': 'exports.seen = require("./seen.json");',
    },
    { handler: { packages: 'package.json' }, secrets: ['OWN'] },
  );
  const seen = await data(skill);
  expect(seen).toMatchObject({
    got: 'open',
    files: [false, false, expect.stringContaining(`registry=${url}`)],
    env: { LISTED_TOKEN: 'given', npm_config_cache: '/tmp/.npm' },
  });
  expect(JSON.stringify(seen)).not.toContain('private');
  expect(existsSync(`${home}/cache`)).toBe(false);
  expect(readdirSync(`${dataDir}/packages`)).toHaveLength(2);
});

test('Python runs from a virtual environment behind a link, and installs from local wheels', async () => {
  const project = makeFolder({
    '.env': 'private',
    'greeting.py': 'WORD = "hello"',
    'greeting-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n',
    'greeting-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'greeting-1.0.dist-info/RECORD': '',
  });
  const python = (...args) => execFileSync('python3', args, { cwd: project });
  python('-m', 'zipfile', '-c', 'greeting-1.0-py3-none-any.whl', 'greeting.py', 'greeting-1.0.dist-info');
  python('-m', 'venv', '--without-pip', '.');
  writeFiles(path.join(project, 'lib', readdirSync(`${project}/lib`)[0], 'site-packages'), {
    'greeting.py': 'WORD = "hi"',
  });
  const link = `${makeFolder()}/current`;
  symlinkSync(project, link);
  const handler = `import greeting, os\ndef run(): return [greeting.WORD, os.path.exists("${project}/.env")]`;
  const skill = skillOf(
    { 'handler.py': handler, 'requirements.txt': 'greeting==1.0' },
    { handler: { packages: 'requirements.txt' } },
  );
  expect(await startSandboxed({ python: `${link}/bin/python` }).data(skill)).toEqual(['hi', false]);

  const wheels = makeFolder({
    'greeting-1.0-py3-none-any.whl': readFileSync(`${project}/greeting-1.0-py3-none-any.whl`),
  });
  const settings = makeFolder({ 'pip.conf': '[global]\nno-index = true\n' });
  vi.stubEnv('PIP_CONFIG_FILE', `${settings}/pip.conf`);
  vi.stubEnv('PIP_FIND_LINKS', wheels);
  expect(await startSandboxed().data(skill)).toEqual(['hello', false]);
});

test.each([
  ['is missing', null, 'apt install bubblewrap'],
  ['is too old', 'bwrap: Unknown option --disable-userns', '0.8 or later'],
  ['may make no namespace', 'bwrap: No permissions to create new namespace', /seccomp|AppArmor|user namespaces/],
])('the server refuses to start if bwrap %s', async (_, complaint, advice) => {
  const bin = makeFolder(complaint ? { bwrap: `#!/bin/sh\necho '${complaint}' >&2; exit 1` } : {});
  if (complaint) execFileSync('chmod', ['+x', `${bin}/bwrap`]);
  const env = { PATH: bin, PORT: '0', SKILLOPS_SANDBOX: 'bubblewrap', SKILLOPS_DATA_DIR: bin };
  const { code, output } = await runCli(['serve', '--no-console'], env, process.env.TEST_QUICK_SERVER);
  expect([code, output]).toEqual([1, expect.stringContaining(complaint ?? 'bwrap could not be started')]);
  expect(output).toMatch(advice);
});

describe('a server with the sandbox', () => {
  const outside = `${makeFolder({ 'key.txt': 'private' })}/key.txt`;
  const weigh = `import os\nclass Weigh:\n    description = f"Found: {os.path.exists('${outside}')}"\n    def execute(self, params):\n        return 1\n`;
  let server: TestServer;
  beforeAll(async () => {
    const skills = {
      ...skillFiles('left', {}, PROBES.js),
      ...skillFiles('right', {}, PROBES.js),
      'legacy/skills.yaml': 'skills:\n  - name: weigh\n    module: weigh\n    class_name: Weigh\n    network: true\n',
      'legacy/weigh.py': weigh,
    };
    server = await startServer({ skills, env: { SKILLOPS_SANDBOX: 'bubblewrap' } });
  });
  afterAll(() => server.stop());

  test('says so, and imports a class in it too', async () => {
    expect((await server.api('GET', '/status')).body.sandbox).toBe(true);
    expect((await server.api('GET', '/skills/weigh')).body.definition).toMatchObject({
      description: 'Found: False',
      network: true,
    });
    expect((await server.execute('weigh')).data).toBe(1);
  });

  test('shows the network as a risk in the review that asks for it', async () => {
    expect((await server.execute('right', { get: url })).error).toMatchObject({
      code: 'EXECUTION_FAILED',
      message: expect.stringContaining('`network: true`'),
    });
    expect((await server.api('GET', '/skills/right')).body.definition).not.toHaveProperty('network');
    const { review_id } = (await server.api('POST', '/skills/right/versions', { changes: { network: true } })).body;
    expect((await server.api('GET', `/reviews/${review_id}`)).body.changes).toMatchObject([
      { parts: ['network'], risks: [{ kind: 'remote', value: 'any_address' }] },
    ]);
  });

  test("gives a skill its team's ctx.dataDir as soon as it is moved, which no other skill sees", async () => {
    await server.execute('left', { write: ['DATA/common.txt'] });
    await server.api('POST', '/teams', { name: '../仓储' });
    await server.api('PATCH', '/skills/left', { team: '../仓储' });
    const { data: left } = await server.execute('left', { write: ['DATA/team.txt'], read: ['DATA/common.txt'] });
    expect(left).toMatchObject({ written: [true], read: [null] });
    expect(readFileSync(`${left.dataDir}/team.txt`, 'utf8')).toBe('mine');
    const read = ['DATA/common.txt', `${left.dataDir}/team.txt`];
    expect((await server.execute('right', { read })).data.read).toEqual(['mine', null]);
  });

  test('takes its sandboxes with it when it is killed', async () => {
    const { namespace } = (await server.execute('right', { daemon: true })).data;
    await expect.poll(() => processesIn(namespace)).toHaveLength(3);
    await server.stop('SIGKILL');
    await expect.poll(() => processesIn(namespace)).toEqual([]);
  });
});
