import { randomUUID } from 'node:crypto';
import pg from 'pg';

/**
 * The settings for a new, empty database: on the Postgres server that `TEST_DATABASE_URL` names, or else none, which
 * means the embedded one.
 */
export async function freshDatabase(): Promise<{ DATABASE_URL?: string }> {
  const server = process.env.TEST_DATABASE_URL;
  if (!server) return {};
  const url = new URL(server);
  url.pathname = `skillops_test_${randomUUID().slice(0, 8)}`;
  const client = new pg.Client(server);
  await client.connect();
  await client.query(`CREATE DATABASE ${url.pathname.slice(1)}`).finally(() => client.end());
  return { DATABASE_URL: url.href };
}
