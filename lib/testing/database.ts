import { randomUUID } from 'node:crypto';
import { cpSync, existsSync, renameSync } from 'node:fs';
import path from 'node:path';
import pg from 'pg';
import { startEmbedded } from '@/lib/platform/db/embedded';
import { makeFolder } from './files';

/** Creating embedded Postgres takes seconds, so one test does it and the others copy the result. */
async function embeddedDataFolder(): Promise<string> {
  const dataDir = makeFolder();
  if (!process.env.TEST_SCRATCH) return dataDir;
  const template = path.join(process.env.TEST_SCRATCH, 'empty-postgres');
  if (!existsSync(template)) {
    const draft = makeFolder();
    await startEmbedded(draft).then((stop) => stop());
    if (!existsSync(template)) renameSync(path.join(draft, 'postgres'), template);
  }
  cpSync(template, path.join(dataDir, 'postgres'), { recursive: true });
  return dataDir;
}

/** The settings for a new data folder and an empty database: embedded, or on the server that `TEST_DATABASE_URL` names. */
export async function freshDatabase(
  server = process.env.TEST_DATABASE_URL,
): Promise<{ SKILLOPS_DATA_DIR: string; DATABASE_URL?: string }> {
  if (!server) return { SKILLOPS_DATA_DIR: await embeddedDataFolder() };
  const url = new URL(server);
  url.pathname = `skillops_test_${randomUUID().slice(0, 8)}`;
  const client = new pg.Client(server);
  await client.connect();
  await client.query(`CREATE DATABASE ${url.pathname.slice(1)}`).finally(() => client.end());
  return { SKILLOPS_DATA_DIR: makeFolder(), DATABASE_URL: url.href };
}
