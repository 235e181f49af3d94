import { Socket } from 'node:net';
import path from 'node:path';
import pLimit from 'p-limit';
import pg from 'pg';
import { withTimeout } from '@/lib/util/async';
import { CommandError } from '@/lib/util/errors';
import type { Settings } from '../settings';
import { embeddedAddress } from './embedded';
import { isTlsFailure, lacksTls, sqlStateOf } from './errors';
import { adaptSql, findLayout, type SchemaLayout } from './layout';
import { fileChannel, StopSignal, sequenceChannel } from './stop-signal';
import type { Transport } from './tls';
import { readDatabaseUrl } from './url';

const CLOSE_MS = 2000;
type Connected = (error: Error | undefined, client: pg.PoolClient | undefined, release: () => void) => void;

/** `pg_hba.conf` (28000) or PgBouncer (08P01) may accept only plain or only encrypted connections. */
const isRejected = (error: unknown): boolean => ['28000', '08P01'].includes(sqlStateOf(error));

/** A pooler may give each transaction another session, so a `search_path` would reach the wrong clients. */
async function refusePooler(client: pg.ClientBase, schema: string): Promise<void> {
  const { pid, role, database } = (
    await client.query(
      'SELECT pg_backend_pid() AS pid, quote_ident(current_user) AS role, quote_ident(current_database()) AS database',
    )
  ).rows[0];
  // A pooler makes up the process id that it tells its client.
  if ('processID' in client && client.processID !== pid)
    throw new CommandError(
      `Behind a connection pooler, the schema ${schema} must exist and be the role's default. Run this in Postgres, then have the pooler reconnect: CREATE SCHEMA IF NOT EXISTS ${pg.escapeIdentifier(schema)} AUTHORIZATION ${role}; ALTER ROLE ${role} IN DATABASE ${database} SET search_path = ${pg.escapeIdentifier(schema)};`,
    );
}

/** Prisma sends several queries at once on a transaction's one connection. pg has deprecated its own queue for that. */
function queryInTurn(client: pg.PoolClient): void {
  const [inTurn, query] = [pLimit(1), client.query.bind(client) as (...args: unknown[]) => unknown];
  const givesPromise = (args: unknown[]): boolean => typeof args.at(-1) !== 'function' && !Object(args[0]).submit;
  Object.assign(client, {
    query: (...args: unknown[]) => (givesPromise(args) ? inTurn(query, ...args) : query(...args)),
  });
}

/**
 * One call of Prisma can be several statements, and it goes on sending them after its transaction has been rolled back.
 * Each would then commit by itself, or land in the transaction of the connection's next user.
 */
function closedByRollback(client: pg.PoolClient): pg.PoolClient {
  let isClosed = false;
  function query(...args: unknown[]): unknown {
    if (isClosed) return Promise.reject(new Error('The transaction has been rolled back.'));
    isClosed = Object(args[0]).text === 'ROLLBACK';
    return Reflect.apply(client.query, client, args);
  }
  return new Proxy(client, { get: (_, key) => (key === 'query' ? query : Reflect.get(client, key)) });
}

/** Connections to one install: encrypted as libpq would do it, in UTC, and in the install's schema. */
export class DatabasePool extends pg.Pool {
  readonly stops: StopSignal;
  private readonly sockets = new Set<Socket>();
  private readonly transports: Transport[];
  private readonly requestedSchema: string;
  private found: SchemaLayout | undefined;

  constructor({ databaseUrl, dataDir }: Settings, queryTimeoutMs?: number) {
    const { transports = [false], schema = '', ...address } = databaseUrl ? readDatabaseUrl(databaseUrl) : {};
    super({
      ...(databaseUrl
        ? { ...address, max: 10, connectionTimeoutMillis: 5000, keepAlive: true }
        : { ...embeddedAddress(dataDir), max: 1, idleTimeoutMillis: 0, connectionTimeoutMillis: 30_000 }),
      ssl: transports[0],
      // A connection that was dropped silently would otherwise hold its statement for ever.
      query_timeout: queryTimeoutMs,
      stream: () => this.newSocket(),
      onConnect: (client) => this.prepare(client),
    });
    this.stops = new StopSignal(
      databaseUrl ? sequenceChannel(this) : fileChannel(path.join(embeddedAddress(dataDir).host, 'stop-signal')),
    );
    this.transports = transports;
    this.requestedSchema = schema;
    // A lost connection fails the statement that was using it, which is where the fault is handled.
    this.on('error', () => {});
    this.on('connect', (client) => client.on('error', () => {}));
    this.on('connect', queryInTurn);
  }

  /** Known once the first connection has been made. */
  get layout(): SchemaLayout {
    if (!this.found) throw new Error('The pool has not connected yet.');
    return this.found;
  }

  /** A statement of pg-boss, as it must be run for this install. */
  adaptSql(sql: string): string {
    return adaptSql(sql, this.layout);
  }

  override connect(): Promise<pg.PoolClient>;
  override connect(callback: Connected): void;
  override connect(callback?: Connected): Promise<pg.PoolClient> | undefined {
    const connecting = this.connectEitherWay();
    if (!callback) return connecting.then(closedByRollback);
    connecting.then(
      (client) => callback(undefined, client, client.release),
      (error) => callback(error, undefined, () => {}),
    );
    return undefined;
  }

  /** Closes its connection afterwards, which rolls back whatever was not committed. */
  async transaction<Result>(work: (client: pg.PoolClient) => Promise<Result>): Promise<Result> {
    const client = await this.connect();
    try {
      // With no other schema on the path, a missing table cannot be mistaken for that of a neighbour.
      await client.query(`BEGIN; SET LOCAL search_path = ${pg.escapeIdentifier(this.layout.schema)}`);
      const result = await work(client);
      await client.query('COMMIT');
      return result;
    } finally {
      client.release(true);
    }
  }

  /** Gives running statements a moment, then cuts their connections. */
  async close(): Promise<void> {
    await withTimeout(CLOSE_MS, this.end());
    for (const socket of this.sockets) socket.destroy();
  }

  /** `allow` and `prefer` have a second way to connect. The way that worked is kept until it fails. */
  private async connectEitherWay(): Promise<pg.PoolClient> {
    const other = this.transports.find((transport) => transport !== this.options.ssl);
    try {
      return await super.connect();
    } catch (first) {
      if (other === undefined || !(lacksTls(first) || isTlsFailure(first) || isRejected(first))) throw first;
      this.options.ssl = other;
      return super.connect().catch((second) => {
        this.options.ssl = this.transports[0];
        throw !lacksTls(first) && (lacksTls(second) || isRejected(second)) ? first : second;
      });
    }
  }

  private newSocket(): Socket {
    const socket = new Socket();
    this.sockets.add(socket);
    return socket.once('close', () => this.sockets.delete(socket));
  }

  private async prepare(client: pg.ClientBase): Promise<void> {
    // Prisma's adapter reads and writes timestamps as if every session were in UTC.
    await client.query("SET TIME ZONE 'UTC'");
    this.found ??= await findLayout(client, this.requestedSchema);
    if (!this.found.needsSearchPath) return;
    await refusePooler(client, this.found.schema);
    await client.query(`SET search_path = ${pg.escapeIdentifier(this.found.schema)}`);
  }
}
