// Follows docs/tutorial.md. Its commands run in bash as they are written, and the API stands in for its clicks.
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { packagePath } from '@/lib/platform/paths';
import { run } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { addKey, PASSWORD, signIn, tokenOf } from '@/lib/testing/people';
import { startServer } from '@/lib/testing/server';
import { blocksOf } from '@/lib/testing/snippets';

const steps = readFileSync(packagePath('docs/tutorial.md'), 'utf8')
  .split(/^## /m)
  .filter((section) => /^\d+\. /.test(section));
const commandsOf = (step) => blocksOf(steps[step - 1], 'sh').join('');

/** The parts of a clone that the commands use, with the tests' quick bundle as `skillops`. */
function makeClone() {
  const clone = makeFolder();
  mkdirSync(path.join(clone, 'bin'));
  symlinkSync(process.env.TEST_QUICK_SERVER, path.join(clone, 'bin/skillops.js'));
  for (const name of ['examples', 'node_modules']) symlinkSync(packagePath(name), path.join(clone, name));
  return clone;
}

it('the tutorial leads from an empty install to a proven fix, and prints what it shows', async () => {
  const cwd = makeClone();
  const env = { PATH: process.env.PATH, HOME: makeFolder(), npm_config_update_notifier: 'false' };
  const bash = async (script) =>
    (await run('bash', ['-e', '-o', 'pipefail', '-O', 'expand_aliases', '-c', script], { cwd, env })).stdout;

  // first-start.test.ts covers `npm start` itself, which is slow. Here it only says which folder it would serve.
  const skillsDir = await bash(`npm() { [ "$*" = start ] && printf %s "$SKILLOPS_SKILLS_DIR"; }\n${commandsOf(1)}`);
  const server = await startServer({ skillsDir });
  onTestFinished(() => server.stop());
  env.SKILLOPS_URL = server.url;
  const email = 'admin@example.com';
  await server.api('POST', '/join', { token: tokenOf(server.setupLink), name: 'Admin', email, password: PASSWORD }, {});
  const person = { cookie: (await signIn(server, email)).headers.get('set-cookie').split(';')[0], origin: server.url };
  const api = async (method, route, body) => (await server.api(method, route, body, person)).body;

  const setup = commandsOf(2)
    .replace('PASTE_THE_OPERATOR_KEY', (await addKey(server, 'operator', person)).key)
    .replace('PASTE_THE_AGENT_KEY', (await addKey(server, 'agent', person)).key);
  async function follow(step, commands = commandsOf(step)) {
    const output = await bash(setup + commands);
    const shown = blocksOf(steps[step - 1], 'text').flatMap((block) => block.trimEnd().split('\n'));
    expect(output.split('\n'), `step ${step}`).toEqual(expect.arrayContaining(shown));
    return output;
  }

  for (const step of [3, 4, 5, 6]) await follow(step);
  await expect.poll(async () => (await api('GET', '/misses')).items).toHaveLength(3);
  const { items, groups } = await api('GET', '/misses');
  expect(groups).toHaveLength(1);
  await api('POST', '/misses/confirm', { ids: items.map(({ id }) => id), expect_skill: 'track_parcel' });

  const [review] = /\/reviews\/\w+/.exec(await follow(7));
  const impact = async () => (await api('GET', review)).impact;
  await expect.poll(impact).toMatchObject({ cases: 3, fixed: [{}, {}, {}], broken: [] });
  await follow(8);

  const [sendCustomers, promote] = blocksOf(steps[8], 'sh');
  const misses = Number(/(\d+) of 100 customers/.exec(await bash(setup + sendCustomers))[1]);
  await expect
    .poll(async () => (await api('GET', '/rollouts')).items[0])
    .toMatchObject({ proven_better: true, selection: { stable: { wrong: misses }, candidate: { wrong: 0 } } });
  const states = async () => [...new Set((await api('GET', '/misses')).groups.map(({ state }) => state))];
  expect(await states()).toEqual(['open', 'known']);
  await follow(9, promote);
  expect(await states()).toEqual(['open']);
  expect(steps).toHaveLength(9);
}, 180_000);
