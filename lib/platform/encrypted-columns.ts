import { chunksOf } from '@/lib/util/collections';
import { Prisma, type Transaction } from './db';
import { CIPHERTEXT } from './encryption';

/** Its table has a primary key named `id`. */
interface EncryptedColumn {
  table: string;
  column: string;
  type: 'text' | 'json';
}

/** Every column that may hold an encrypted value. Changing the key goes through this list, so a new one must be here. */
export const ENCRYPTED_COLUMNS = {
  secrets: { table: 'secrets', column: 'value', type: 'text' },
  webhookUrls: { table: 'webhooks', column: 'url', type: 'text' },
  webhookSecrets: { table: 'webhooks', column: 'secret', type: 'text' },
  answers: { table: 'keyed_calls', column: 'answer', type: 'json' },
  flowStates: { table: 'flow_runs', column: 'state', type: 'json' },
  approvals: { table: 'approvals', column: 'sealed', type: 'text' },
  upstreamClients: { table: 'upstream_clients', column: 'sealed', type: 'text' },
  upstreamAccounts: { table: 'upstream_accounts', column: 'sealed', type: 'text' },
  accountLinks: { table: 'account_links', column: 'sealed', type: 'text' },
} satisfies Record<string, EncryptedColumn>;

/**
 * An encrypted value is a column's whole text, the path of an address, or the first field of a JSON object. JSON is
 * matched as text, because Postgres refuses to look inside a document that holds an escaped NUL.
 */
const BEFORE_VALUE = '^(?:https?://[^/]+/|[{]"encrypted":")?';
const VALUE_IN_COLUMN = new RegExp(`(${BEFORE_VALUE})(${CIPHERTEXT})`);
const ROWS_AT_ONCE = 32;

const textOf = ({ column }: EncryptedColumn): Prisma.Sql => Prisma.raw(`"${column}"::text`);

/** A condition for the rows that are encrypted: under any key, or under the one with this id. */
export const isEncryptedIn = (place: EncryptedColumn, keyId = '[0-9a-f]{16}'): Prisma.Sql =>
  Prisma.sql`${textOf(place)} ~ ${`${BEFORE_VALUE}enc1:${keyId}:`}`;

export const isPlainIn = (place: EncryptedColumn): Prisma.Sql =>
  Prisma.sql`NOT ${isEncryptedIn(place)} AND ${textOf(place)} !~ ${`${BEFORE_VALUE}enc1:discarded`}`;

/** A column's text with another encrypted value in place of the one that it has. */
export const replaceEncrypted = (text: string, replace: (stored: string) => string): string =>
  text.replace(VALUE_IN_COLUMN, (_, before, stored) => before + replace(stored));

export async function isAnythingEncrypted(db: Transaction): Promise<boolean> {
  for (const place of Object.values(ENCRYPTED_COLUMNS)) {
    const rows: unknown[] =
      await db.$queryRaw`SELECT 1 FROM ${Prisma.raw(place.table)} WHERE ${isEncryptedIn(place)} LIMIT 1`;
    if (rows.length) return true;
  }
  return false;
}

/** Rewrites a column in the rows that match, and counts them. A row that someone else writes meanwhile is skipped. */
export async function rewriteColumn(
  db: Transaction,
  place: EncryptedColumn,
  where: Prisma.Sql,
  rewrite: (text: string) => string,
): Promise<number> {
  const [table, column, type] = [place.table, `"${place.column}"`, place.type].map(Prisma.raw);
  const found: { id: string }[] = await db.$queryRaw`SELECT id::text AS id FROM ${table} WHERE ${where}`;
  let count = 0;
  for (const some of chunksOf(found, ROWS_AT_ONCE)) {
    const isAmong = Prisma.sql`id IN (${Prisma.join(some.map(({ id }) => id))})`;
    const rows: { id: string; text: string }[] =
      await db.$queryRaw`SELECT id::text AS id, ${textOf(place)} AS text FROM ${table} WHERE ${isAmong} AND ${where}`;
    const edits = rows.map(({ id, text }) => [id, text, rewrite(text)]).filter(([, before, after]) => before !== after);
    if (!edits.length) continue;
    const values = Prisma.join(edits.map((edit) => Prisma.sql`(${Prisma.join(edit)})`));
    count += await db.$executeRaw`
      UPDATE ${table} SET ${column} = edits.new_text::${type} FROM (VALUES ${values}) AS edits (row_id, old_text, new_text)
      WHERE ${isAmong} AND id::text = edits.row_id AND ${textOf(place)} = edits.old_text`;
  }
  return count;
}
