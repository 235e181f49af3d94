import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { packagePath } from '@/lib/platform/paths';
import { killOwned, spawnOwned } from '@/lib/platform/processes';
import { pythonWith } from './python';

export interface OpenApiValidator {
  url: string;
  load(document: object): Promise<unknown>;
  stop(): void;
}

/** Starts a service that checks requests with Python's openapi-core, which shares no code with ours. */
export async function startOpenApiValidator(): Promise<OpenApiValidator> {
  const python = await pythonWith('openapi-core==0.23.1');
  const child = spawnOwned(python, [packagePath('lib/testing/openapi_validator.py')], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const exited = once(child, 'exit').then(() => Promise.reject(new Error('The validator did not start.')));
  const [port] = await Promise.race([once(child.stdout as Readable, 'data'), exited]);
  const url = `http://127.0.0.1:${Number(String(port))}`;
  return {
    url,
    load: (document) => fetch(`${url}/-/document`, { method: 'PUT', body: JSON.stringify(document) }),
    stop: () => killOwned(child),
  };
}
