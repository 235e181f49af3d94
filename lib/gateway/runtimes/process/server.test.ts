import { existsSync, mkdirSync, utimesSync } from 'node:fs';
import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import { effectsFolder } from '@/lib/testing/effects';
import { rescan, says, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { isAlive } from './testing';

const effects = effectsFolder();
const unsendable = effects.handler('charge').replace('unused: true', 'unused: () => {}');
let server: TestServer;
beforeAll(async () => {
  const skills = {
    ...skillFiles('charge', { undo: 'refund', fallback_message: 'Try again later.' }, unsendable),
    ...skillFiles('refund', {}, effects.handler('refund')),
    ...skillFiles('pay', { steps: [{ skill: 'charge' }] }),
    ...skillFiles('busy', { fallback: 'charge' }, "export default () => { throw { code: 'ECONNREFUSED' } }"),
    ...skillFiles('late', {}, says('started')),
    ...skillFiles('pid', {}, 'export default () => process.pid'),
  };
  server = await startServer({ skills, env: effects.env });
});
afterAll(() => server.stop());
beforeEach(() => effects.clear('log'));

it('says that a write ran although its result cannot be JSON, and does not run it again for the same key', async () => {
  for (let count = 0; count < 2; count++)
    expect((await server.execute('charge', {}, { idempotency_key: 'once' })).error).toMatchObject({
      code: 'INVALID_RESULT',
      message: expect.stringMatching(/^The skill ran, but .*result\.unused is of type function/),
      hint: expect.stringContaining('do not call it again'),
      retryable: false,
    });
  expect(effects.lines()).toEqual(['charge']);
});

it('says so too when the write stood in for another skill', async () => {
  const { error } = await server.execute('busy');
  expect(error).toMatchObject({ hint: expect.stringContaining('do not call it again'), retryable: false });
  expect(effects.lines()).toEqual(['charge']);
});

it("undoes such a write when it is a flow's step", async () => {
  expect((await server.execute('pay')).error.code).toBe('INVALID_RESULT');
  expect(effects.lines()).toEqual(['charge', 'refund']);
});

it("stops a superseded version's runner, and cleans the data folder when it starts", async () => {
  const { data: pid } = await server.execute('pid');
  await ship(server, (await rescan(server, { 'pid/handler.ts': says('newer') }))[0].id);
  await expect.poll(() => isAlive(pid)).toBe(false);

  const forgotten = `${server.dataDir}/versions/forgotten`;
  mkdirSync(forgotten);
  utimesSync(forgotten, 0, 0);
  server = await server.restart();
  await expect.poll(() => existsSync(forgotten)).toBe(false);
});
