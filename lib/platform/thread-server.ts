import { parentPort } from 'node:worker_threads';

export type ThreadMethods<Methods> = Record<keyof Methods, (...args: never[]) => unknown>;

export interface ThreadRequest {
  id: number;
  method: string;
  args: unknown[];
}

export interface ThreadReply {
  id: number;
  result?: unknown;
  error?: unknown;
}

/** Answers the requests of a `ProgramThread`. */
export function serveThread<Methods extends ThreadMethods<Methods>>(methods: Methods): void {
  const reply = (message: ThreadReply): void => parentPort?.postMessage(message);
  parentPort?.on('message', async ({ id, method, args }: ThreadRequest) => {
    try {
      reply({ id, result: await methods[method as keyof Methods](...(args as never[])) });
    } catch (error) {
      reply({ id, error });
    }
  });
}
