import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { executeRequestSchema } from '@/lib/domain/call/schema';
import { messageOf } from '@/lib/util/errors';
import { parseJson } from '@/lib/util/parse-json';
import { type SkillsFolder, type Workbench, withWorkbench } from './workbench';

async function answer({ execute }: Workbench, line: string): Promise<unknown> {
  try {
    return await execute(executeRequestSchema.parse(parseJson(line)));
  } catch (error) {
    return { ok: false, error: { code: 'INVALID_PARAMS', message: messageOf(error) } };
  }
}

/** Serves pytest's `executor` fixture while `work` runs. Each connection sends one call as a line of JSON. */
export function withExecutor<Result>(
  folder: SkillsFolder,
  work: (socketPath: string) => Promise<Result>,
): Promise<Result> {
  return withWorkbench(folder, async (bench) => {
    // Only this user can enter the folder, so nobody else can call the skills.
    const home = await mkdtemp(path.join(tmpdir(), 'skillops-'));
    const socketPath = path.join(home, 'executor');
    const server = createServer((socket: Socket) => {
      // A test that has given up on its call closes the connection.
      const drop = () => socket.destroy();
      createInterface(socket.on('error', drop))
        .on('error', drop)
        .once('line', async (line) => socket.end(`${JSON.stringify(await answer(bench, line))}\n`));
    });
    try {
      await once(server.listen(socketPath), 'listening');
      return await work(socketPath);
    } finally {
      server.close();
      await rm(home, { recursive: true, force: true });
    }
  });
}
