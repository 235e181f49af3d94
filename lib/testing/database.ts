import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { run } from './cli';
import { makeFolder } from './files';
import { query } from './postgres';

interface DatabaseSettings {
  SKILLOPS_DATA_DIR: string;
  DATABASE_URL?: string;
}

/** The global set-up makes the templates. A benchmark has none, so its server creates and migrates the database. */
async function embeddedCopy(template: 'empty' | 'migrated'): Promise<DatabaseSettings> {
  const [dataDir, templates] = [makeFolder(), process.env.TEST_TEMPLATE_FOLDERS];
  // For these 1,200 files, `cp` takes a third of the time of Node's own copy.
  if (templates) await run('cp', ['-Rp', path.join(templates, template), path.join(dataDir, 'postgres')]);
  return { SKILLOPS_DATA_DIR: dataDir };
}

async function serverCopy(server: string, template = 'template1'): Promise<DatabaseSettings> {
  const name = `${process.env.TEST_TEMPLATE_DATABASE ?? 'skillops_test'}_${randomUUID().slice(0, 8)}`;
  await query(server, `CREATE DATABASE ${name} TEMPLATE ${template}`);
  return { SKILLOPS_DATA_DIR: makeFolder(), DATABASE_URL: urlOf(server, name) };
}

export const urlOf = (server: string, database: string): string =>
  Object.assign(new URL(server), { pathname: database }).href;

/** The settings for a new data folder and an empty database: embedded, or on the server that `TEST_DATABASE_URL` names. */
export async function freshDatabase(server = process.env.TEST_DATABASE_URL): Promise<DatabaseSettings> {
  return server ? serverCopy(server) : embeddedCopy('empty');
}

/** Like `freshDatabase`, but the tables are already there, with no rows. */
export async function migratedDatabase(): Promise<DatabaseSettings> {
  const { TEST_DATABASE_URL: server, TEST_TEMPLATE_DATABASE: template } = process.env;
  return server ? serverCopy(server, template) : embeddedCopy('migrated');
}
