import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { prepare } from '@/bin/prepare.js';
import type { Envelope, ExecuteRequest } from '@/lib/domain/call/schema';
import { embeddedAddress } from '@/lib/platform/db/embedded';
import { packagePath } from '@/lib/platform/paths';
import { readKeyFile } from '@/lib/platform/secret-key';
import { type Environment, type Running, startCli } from './cli';
import { freshDatabase, migratedDatabase } from './database';
import { type Files, makeFolder } from './files';

export const ADMIN_TOKEN = 'admin-token-for-tests';
const DEADLOCK = '40P01';

export interface ServerOptions {
  /** Files for a new skills folder. With neither this nor `skillsDir`, the sample skills are served. */
  skills?: Files;
  skillsDir?: string;
  env?: Environment;
  args?: string[];
  console?: boolean;
  /** A `bin/skillops.js` to start on an empty database, such as another version's. A restart or a replica ignores it. */
  program?: string;
}

export interface Answer {
  status: number;
  headers: Headers;
  // biome-ignore lint/suspicious/noExplicitAny: tests read answers freely
  body: any;
}

export interface TestServer extends Running {
  url: string;
  token: string;
  /** The link that creates the first admin, if there is none yet. */
  setupLink: string;
  skillsDir: string;
  dataDir: string;
  env: Environment;
  /** A request under `/api/v1` with the admin token, unless `headers` replace it. A string body is sent as it is. */
  api(method: string, path: string, body?: unknown, headers?: Record<string, string>): Promise<Answer>;
  execute(skill: string, input?: unknown, more?: Partial<ExecuteRequest>): Promise<Envelope>;
  sql(text: string, values?: unknown[]): Promise<pg.QueryResultRow[]>;
  stop(signal?: NodeJS.Signals): Promise<number | null>;
  /** Stops this server if it runs, and starts another on the same folders and database. */
  restart(env?: Environment): Promise<TestServer>;
  /** Another server on the same database, with a data folder of its own. */
  replica(env?: Environment, args?: string[]): Promise<TestServer>;
}

async function launch(env: Environment, args: string[], program?: string): Promise<TestServer> {
  // The real program would build the console when needed, but the tests' bundle does not.
  if (!program && !args.includes('--no-console') && !args.includes('--dev')) await prepare({ withConsole: true });
  const isOneProcess = process.env.TEST_ONE_PROCESS && !program && !args.some((arg) => /^--(role|workers)$/.test(arg));
  const running = startCli(
    ['serve', ...args, ...(isOneProcess ? ['--role', 'gateway,control,worker'] : [])],
    env,
    program,
  );
  const { child, output, exited } = running;
  let url: string | undefined;
  while (!url) {
    if (child.exitCode !== null || child.signalCode) throw new Error(`The server did not start:\n${output()}`);
    await sleep(20);
    url = /ready at (\S+)\n/.exec(output())?.[1];
  }
  const base = `${url}/api/v1`;
  const server: TestServer = {
    ...running,
    url,
    env,
    token: ADMIN_TOKEN,
    setupLink: /\S+\/join#\S+/.exec(output())?.[0] ?? '',
    skillsDir: String(env.SKILLOPS_SKILLS_DIR),
    dataDir: String(env.SKILLOPS_DATA_DIR),
    async api(method, path, body, headers = { authorization: `Bearer ${ADMIN_TOKEN}` }) {
      const response = await fetch(base + path, {
        method,
        headers,
        body: typeof body === 'string' ? body : JSON.stringify(body),
      });
      return { status: response.status, headers: response.headers, body: await response.json() };
    },
    execute: async (skill, input, more) => (await server.api('POST', '/execute', { skill, input, ...more })).body,
    async sql(text, values) {
      const client = new pg.Client(env.DATABASE_URL ?? embeddedAddress(server.dataDir));
      await client.connect();
      try {
        return (await client.query(text, values)).rows;
      } catch (error) {
        // A test that alters a table can deadlock with the server's background work. Postgres has undone its statement.
        if (error instanceof pg.DatabaseError && error.code === DEADLOCK) return server.sql(text, values);
        throw error;
      } finally {
        await client.end();
      }
    },
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return exited;
    },
    replica(more, ownArgs = args) {
      const { host, port, user, database } = embeddedAddress(server.dataDir);
      const DATABASE_URL =
        env.DATABASE_URL ?? `postgres://${user}@/${database}?host=${encodeURIComponent(host)}&port=${port}`;
      const SKILLOPS_SECRET_KEY = env.SKILLOPS_SECRET_KEY ?? readKeyFile(server)[0];
      return launch({ ...env, DATABASE_URL, SKILLOPS_SECRET_KEY, SKILLOPS_DATA_DIR: makeFolder(), ...more }, ownArgs);
    },
    restart: (more) => server.stop().then(() => launch({ ...env, ...more }, args)),
  };
  return server;
}

/** A real server process on a free port, with a data folder and a database of its own. */
export async function startServer({
  skills,
  skillsDir,
  env,
  args = [],
  console,
  program,
}: ServerOptions = {}): Promise<TestServer> {
  const settings = {
    PORT: '0',
    SKILLOPS_ADMIN_TOKEN: ADMIN_TOKEN,
    SKILLOPS_SKILLS_DIR: skillsDir ?? (skills ? makeFolder(skills) : packagePath('skills')),
    ...(await (program ? freshDatabase() : migratedDatabase())),
    ...env,
  };
  return launch(settings, console ? args : [...args, '--no-console'], program);
}

export type SplitServer = Record<'gateway' | 'control' | 'worker', TestServer>;

/** The three roles as three commands. The gateway passes on to control, which keeps its port when it is restarted. */
export async function startSplit(options: ServerOptions, workers = 1): Promise<SplitServer> {
  const first = await startServer({ ...options, args: ['--role', 'control'] });
  const control = { ...first, restart: () => first.restart({ PORT: new URL(first.url).port }) };
  const [gateway, worker] = await Promise.all([
    first.replica({ SKILLOPS_CONTROL_URL: first.url }, [
      '--no-console',
      '--role',
      'gateway',
      '--workers',
      `${workers}`,
    ]),
    first.replica({}, ['--no-console', '--role', 'worker']),
  ]);
  return { gateway, control, worker };
}
