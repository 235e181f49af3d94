import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, it, onTestFinished } from 'vitest';
import { definitionSchema } from '@/lib/domain/skill/definition';
import { withTimeout } from '@/lib/util/async';
import { holdResult, releaseResult } from './byte-budget';
import { callHttp } from './runtimes/http/http';
import { LiveCall } from './runtimes/live-call';

const BUDGET = 2 ** 25;

it("ends a result's wait with its call, and keeps none of its room", async () => {
  holdResult('full', 'a', BUDGET);
  const waiting = holdResult('ended', 'b', 1);
  releaseResult('ended');
  expect(
    await withTimeout(
      1000,
      waiting.then(() => 'ended'),
    ),
  ).toBe('ended');
  releaseResult('full');
  await withTimeout(10, new Promise(() => {}));
  expect(holdResult('next', 'a', BUDGET)).toBeUndefined();
  releaseResult('next');
});

it("ends an HTTP result's wait at the caller's deadline", async () => {
  const service = createServer((_, response) => response.end('x'.repeat(2 ** 20)));
  await once(service.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void service.close());
  const remote = { method: 'GET', url: `http://127.0.0.1:${service.address().port}` };
  const definition = definitionSchema.parse({ name: 'x', kind: 'http', description: 'x', remote });
  const deadline = performance.now() + 500;
  const neverRoom = () => new Promise(() => {});
  const call = { mode: 'run', input: {}, deadline, live: new LiveCall({ deadline }), holdResult: neverRoom };
  expect(await callHttp({ definition }, call)).toMatchObject({ failure: { kind: 'timeout' } });
});
