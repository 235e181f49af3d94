import { z } from 'zod';
import { sqlOf } from '@/lib/platform/db/migrate';

/** A backup is gzipped lines of JSON: this header, then parts. */
export const headerSchema = z.object({ skillops_backup: z.literal(1), migrations: z.array(z.string()) });

export const partSchema = z.union([
  /** Each row as Postgres writes a record, which loses nothing of any type. */
  z.object({ table: z.string(), rows: z.array(z.string()) }),
  /** The next bytes, in base64, of a file in `ctx.dataDir`. */
  z.object({ file: z.string(), bytes: z.string() }),
]);
export type BackupPart = z.infer<typeof partSchema>;

/** These say which servers are running and which traces are still arriving. A restored database has neither. */
const TRANSIENT = ['leases', 'replicas', 'otel_traces'];

/** The tables that these migrations make. The database may hold others, which are not ours. */
export function tablesOf(migrations: string[]): string[] {
  const tables = new Set<string>();
  for (const [, verb, table = ''] of migrations
    .map(sqlOf)
    .join('\n')
    .matchAll(/^(CREATE|DROP) TABLE "(\w+)"/gm))
    if (verb === 'CREATE') tables.add(table);
    else tables.delete(table);
  return [...tables].filter((table) => !TRANSIENT.includes(table));
}
