import path from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { runCli } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { rescan, says } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

let server: TestServer;
beforeAll(async () => {
  server = await startServer({ skills: skillFiles('greet', { summary: 'Says\x1b[2Jhello' }, says('one')) });
});
afterAll(() => server.stop());

const cli = (line) => runCli(line.split(' '), { SKILLOPS_URL: server.url, SKILLOPS_KEY: server.token });
const json = async (line) => JSON.parse((await cli(`${line} --json`)).output);

it('does what an operator does', async () => {
  expect((await cli('list')).output).toMatch(/^greet +1\.0\.0 +on +live +Says ?\[2Jhello\n$/);
  expect((await json('disable greet --reason noisy')).enabled).toBe(false);
  const { trace_id } = await server.execute('greet');
  expect((await cli(`trace ${trace_id}`)).output).toMatch(/^call greet .* SKILL_DISABLED/);
  await cli('enable greet');

  const [{ id }] = await rescan(server, { 'greet/handler.ts': says('two') });
  expect(await cli(`release ${id} --percent 20`)).toEqual({
    code: 1,
    output: expect.stringContaining('has not been approved'),
  });
  expect(await json('reviews')).toMatchObject([{ id, status: 'open' }]);
  await cli(`approve ${id}`);
  await cli(`release ${id} --percent 5`);
  expect((await json(`release ${id} --percent 10`)).story.rollout.percent).toBe(10);
  expect((await json('release greet 1.0.1 --percent 20%')).rollout.percent).toBe(20);
  expect((await cli('rollback greet --from 1.0.0')).code).toBe(1);
  expect((await json('rollback greet')).rollout).toBeNull();
  expect((await json('report current')).rows).toContainEqual(expect.objectContaining({ subject: 'greet' }));

  const file = path.join(makeFolder(), 'tools.json');
  await cli(`export --format anthropic --out ${file}`);
  expect((await json(`import ${file} --preview`)).skills).toMatchObject([{ name: 'greet' }]);
});
