import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { prepare, root, SERVER_SOURCES, whenStale } from '@/bin/prepare.js';
import { run } from './cli';
import { OPTIMISE_LESS } from './optimise-less';
import { buildQuickServer, buildUpstream } from './quick-server/build';
import { createTemplateDatabase, createTemplateFolders, dropDatabases } from './templates';

/** Gives a folder that `fill` has filled, in this run or in an earlier run with the same inputs. */
async function cached(name: string, inputs: string[], fill: (folder: string) => Promise<void>): Promise<string> {
  const output = `node_modules/.cache/skillops-${name}`;
  const folder = path.join(root, output);
  await whenStale(`Building the tests' ${name}`, inputs, output, () => {
    rmSync(folder, { recursive: true, force: true });
    return fill(folder);
  });
  return folder;
}

/** Runs once before Vitest or Playwright. The tests find what it made through the environment. */
export default async function setup(): Promise<() => Promise<void>> {
  // Tests start the bundled programs, so those must match the source.
  await prepare({ withConsole: false });
  const scratch = mkdtempSync(path.join(tmpdir(), 'skillops-test-'));
  process.env.TEST_SCRATCH = scratch;
  process.env.TEST_V8_FLAGS = OPTIMISE_LESS.join(' ');
  // With this, each start of Node parses every root certificate, which more than doubles its cost. Tests stay on loopback.
  delete process.env.NODE_EXTRA_CA_CERTS;

  const lock = 'package-lock.json';
  const server = process.env.TEST_DATABASE_URL;
  const template = `skillops_test_${randomUUID().slice(0, 8)}`;
  const [quickServer, upstream, templateFolders] = await Promise.all([
    cached('server', [...SERVER_SOURCES, 'lib/testing/quick-server'], buildQuickServer),
    cached('upstream', [lock, 'lib/testing/upstream.ts', 'lib/testing/quick-server'], buildUpstream),
    cached(
      'databases',
      [lock, 'prisma/migrations', 'lib/platform/db', 'lib/testing/templates.ts'],
      createTemplateFolders,
    ),
    server && createTemplateDatabase(server, template),
  ]);
  process.env.TEST_QUICK_SERVER = path.join(quickServer, 'launcher.cjs');
  process.env.TEST_UPSTREAM = path.join(upstream, 'upstream.cjs');
  process.env.TEST_TEMPLATE_FOLDERS = templateFolders;
  process.env.TEST_TEMPLATE_DATABASE = template;

  return async () => {
    await Promise.all([server && dropDatabases(server, template), run('rm', ['-rf', scratch])]);
  };
}
