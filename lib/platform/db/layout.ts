import { type ClientBase, escapeIdentifier } from 'pg';
import { CommandError } from '@/lib/util/errors';

/** Where in its database an install keeps its tables. */
export interface SchemaLayout {
  schema: string;
  /** What `?schema=` asked for, or ''. */
  requested: string;
  /** The days of spans are in the schema `span_days` and the jobs in `pgboss`. Otherwise all is in `schema`. */
  hasSideSchemas: boolean;
  /** The role's own `search_path` does not lead to `schema`. */
  needsSearchPath: boolean;
  /** Other schemas that hold an install. */
  neighbours: string[];
}

interface Install {
  schema: string;
  mark: string | null;
  isUsable: boolean;
  usesSpanDays: boolean;
}

const INSTALLS = `
  SELECT nspname AS schema, obj_description(history.oid, 'pg_class') AS mark,
    has_table_privilege(history.oid, 'INSERT') AS "isUsable", strpos(prosrc, 'span_days.') > 0 AS "usesSpanDays"
  FROM pg_namespace
    JOIN pg_class AS history ON relnamespace = pg_namespace.oid AND relname = '_prisma_migrations'
    JOIN pg_proc ON pronamespace = pg_namespace.oid AND proname = 'ensure_span_day'`;
const ROLE = `
  SELECT current_schemas(false)::text[] AS path, has_database_privilege(current_database(), 'CREATE') AS "mayAddSchemas"`;

/** The comment on an install's table of migrations. Data format 1 wrote none. */
export const installComment = (requested: string): string => `SkillOps, opened with ?schema=${requested}`;

/**
 * Finds the install that a URL means. Format 1 ignored `?schema=` and followed the search path, so an install on that
 * path comes first, unless its mark shows that it belongs to a URL that asks for another schema.
 */
export async function findLayout(client: ClientBase, requested: string): Promise<SchemaLayout> {
  const { path, mayAddSchemas }: { path: string[]; mayAddSchemas: boolean } = (await client.query(ROLE)).rows[0];
  const installs = (await client.query<Install>(INSTALLS)).rows;
  const installIn = (name: string) => installs.find(({ schema }) => schema === name);
  const wanted = requested || (path[0] ?? 'public');
  const onPath = path.flatMap((name) => installIn(name) ?? []);
  const inherited = onPath.find(({ isUsable, mark }) => isUsable && [null, installComment(requested)].includes(mark));
  const schema = installIn(wanted)?.mark ? wanted : (inherited?.schema ?? wanted);
  // The name is written into quoted text in the bodies of functions.
  if (/["'%$\\]/.test(schema) || Buffer.byteLength(schema) > 63)
    throw new CommandError(
      'The name of the database schema must have at most 63 bytes, and none of " \' % $ \\. Choose another with ?schema= in DATABASE_URL.',
    );
  return {
    schema,
    requested,
    hasSideSchemas: schema === 'public' && (installIn(schema)?.usesSpanDays ?? mayAddSchemas),
    needsSearchPath: schema !== path[0] && schema !== onPath[0]?.schema,
    neighbours: installs.map((install) => install.schema).filter((name) => name !== schema),
  };
}

/**
 * Fits SQL that names the side schemas, which the first migration and pg-boss do, to a layout. Their advisory locks
 * are named after those schemas, so each install gets its own. `CREATE SCHEMA` is removed where it is not needed,
 * because it takes the right to create schemas even if the schema exists.
 */
export function adaptSql(sql: string, { schema, hasSideSchemas }: SchemaLayout): string {
  if (hasSideSchemas) return sql;
  return sql
    .replace(/CREATE SCHEMA IF NOT EXISTS "?(public|span_days|pgboss)\b"?/g, '')
    .replace(/\b(span_days|pgboss)\b/g, escapeIdentifier(schema));
}
