import { execFileSync } from 'node:child_process';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { killOwned } from '@/lib/platform/processes';
import { freshDatabase } from '@/lib/testing/database';
import { makeFolder } from '@/lib/testing/files';
import { newSecret } from '@/lib/util/ids';
import { report } from '../measure';
import { load, sideBySide } from './load';
import { callsTo, listening, MCP, startBareUpstream, throughSkillOps } from './mcp';

const WORKERS = Math.min(availableParallelism() + 1, 4);

export async function againstContextForge(peers: string): Promise<void> {
  const postgres = process.env.TEST_DATABASE_URL;
  if (!postgres) throw new Error('ContextForge needs a Postgres server. Name one in TEST_DATABASE_URL.');
  const { DATABASE_URL = '' } = await freshDatabase(postgres);
  const upstream = await startBareUpstream();
  const secret = newSecret();
  // Its rate limits are off, as is whatever would look for Redis or the network. It may reach a server on loopback.
  const env = {
    JWT_SECRET_KEY: secret,
    ...Object.fromEntries(
      ['AUTH_ENCRYPTION_SECRET', 'PLATFORM_ADMIN_PASSWORD', 'BASIC_AUTH_PASSWORD', 'DEFAULT_USER_PASSWORD'].map(
        (name) => [name, `${newSecret()}!aA1`],
      ),
    ),
    DATABASE_URL: DATABASE_URL.replace(/^\w+:/, 'postgresql+psycopg:'),
    // The default is 200 connections for each worker.
    DB_POOL_SIZE: '32',
    CACHE_TYPE: 'memory',
    REDIS_URL: '',
    RATE_LIMITING_ENABLED: 'false',
    RATE_LIMITING_REDIS_ENABLED: 'false',
    TOOL_RATE_LIMIT: '10000000',
    TOOL_CONCURRENT_LIMIT: '1000',
    MCPGATEWAY_CATALOG_ENABLED: 'false',
    SSRF_ALLOW_LOCALHOST: 'true',
  };
  const python = path.join(peers, 'forge/bin/python');
  const forge = await listening(
    (port) => [
      python,
      '-m',
      'uvicorn',
      'mcpgateway.main:app',
      '--host',
      '127.0.0.1',
      '--port',
      port,
      '--no-access-log',
      '--workers',
      String(WORKERS),
      // A worker that is still loading would be killed after 5 s.
      '--timeout-worker-healthcheck',
      '300',
    ],
    env,
  );
  const token = execFileSync(
    python,
    [
      '-m',
      'mcpgateway.utils.create_jwt_token',
      '--username',
      'admin@example.com',
      '--admin',
      '--exp',
      '60',
      '--secret',
      secret,
    ],
    {
      cwd: makeFolder(),
      env: env as unknown as NodeJS.ProcessEnv,
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'ignore'],
    },
  );
  const authorization = `Bearer ${token.trim().split('\n').at(-1)}`;
  const gateway = {
    name: 'up',
    url: `${upstream.url}/mcp`,
    transport: 'STREAMABLEHTTP',
  };
  const added = await fetch(`${forge.url}/gateways`, {
    method: 'POST',
    headers: { ...MCP, authorization },
    body: JSON.stringify(gateway),
  });
  if (!added.ok) throw new Error(`ContextForge refused the server: ${await added.text()}`);

  const theirs = callsTo(`${forge.url}/mcp`, 'up-echo', { authorization }, forge.child.pid);
  // Its first call loads modules, and can take longer than the warm-up.
  report('  The first call to ContextForge', (await load({ ...theirs, rate: 1 }, 1)).p50, 'ms');
  const ours = await throughSkillOps({ url: gateway.url });
  const { ContextForge, SkillOps } = await sideBySide({
    ContextForge: (seconds) => load(theirs, seconds),
    SkillOps: (seconds) => load(ours, seconds),
  });
  report('MCP to HTTP, in times ContextForge', SkillOps.perSecond / ContextForge.perSecond, '', { atLeast: 10 });
  report("  p99, as a share of ContextForge's", SkillOps.p99 / ContextForge.p99, '', { atMost: 1 });
  for (const { child } of [forge, upstream]) killOwned(child);
  await ours.server.stop();
}
