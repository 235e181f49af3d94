import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { defineConfig } from 'vitest/config';
import { OPTIMISE_LESS } from './lib/testing/optimise-less.ts';

/** The tests that start a server. Each runs on both kinds of database, unless a list below names it. */
const serverTests = ['lib', 'clients']
  .flatMap((folder) => readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) => `${folder}/${file}`))
  .filter((file) => file.endsWith('.test.ts') && readFileSync(file, 'utf8').match(/start(Server|Split)/));

const named = (...lines: string[]): string[] =>
  serverTests.filter((file) => lines.join(' ').split(' ').includes(path.basename(file, '.test.ts')));

const onServerOnly = named(
  // These are about protocols, handlers and models.
  'mcp loop internal conformance http telemetry clients operate remote gateway log resilience formats sign-on',
  'agent sample-agent model-faults',
  'sandbox git tutorial roles fairness plain-call search',
  'forward-headers key-limits session-pool sign-in',
  'running-requests comparison server-content oauth import wrapped-functions otlp frameworks openapi laptops own-account',
  // These go through many variations of what other files test on both databases.
  'secrets secret-store removal sequences sample-flow reports',
  'sign-on-groups by-team',
  'one-answer stories proof alerts router callers sessions expiry context incidents limits replicas lifecycle',
  // These choose their own databases.
  'deployment upgrade outage secret-key',
);

/** Ordinary changes, one at a time. Embedded Postgres is the stricter test for them, because it has one connection. */
const onEmbeddedOnly = named(
  'editor import-export round-trip upstreams keys learning scenarios switch-requests functions',
  'teams routes access registry processes damage',
);

const { TEST_DATABASE_URL = '' } = process.env;

const project = (name: string, databaseUrl: string, include: string[], exclude: string[] = []) => ({
  resolve: { alias: { '@': import.meta.dirname } },
  test: {
    name,
    include,
    exclude,
    env: { TEST_DATABASE_URL: databaseUrl },
    isolate: false,
    setupFiles: 'lib/testing/between-files.ts',
    execArgv: OPTIMISE_LESS,
    // Tests start real servers and runners, often on two busy cores.
    testTimeout: 90_000,
    hookTimeout: 120_000,
    expect: { requireAssertions: true, poll: { timeout: 20_000 } },
  },
});

const everyTest = ['{lib,components,messages,clients}/**/*.test.ts'];

export default defineConfig({
  resolve: { alias: { '@': import.meta.dirname } },
  test: {
    globalSetup: 'lib/testing/global-setup.ts',
    // The end of a run removes some gigabytes of data folders and databases.
    teardownTimeout: 120_000,
    // More than the cores of a small machine, because tests spend much of their time waiting on timers.
    maxWorkers: 4,
    // Without a Postgres server, every test runs once, on embedded Postgres.
    projects: TEST_DATABASE_URL
      ? [
          project('embedded', '', everyTest, onServerOnly),
          project('server', TEST_DATABASE_URL, serverTests, onEmbeddedOnly),
        ]
      : [project('embedded', '', everyTest)],
  },
});
