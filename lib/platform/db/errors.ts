import { messageOf } from '@/lib/util/errors';
import { causeOf } from '../log';

/** The fields in which `pg`, Node, Prisma's adapter and Prisma say what went wrong. */
interface ErrorFields {
  name?: string;
  code?: unknown;
  syscall?: string;
  severity?: string;
  errors?: unknown[];
  meta?: { driverAdapterError?: ErrorFields };
  cause?: { kind?: string; originalCode?: string; severity?: string };
}

/**
 * A broken connection (08), a refused sign-in (28, 3D000), a server that is starting or stopping (57P0x), a full disk
 * (53100), no free connection (53300), a failing disk (58030), and a standby after a fail-over (25006).
 */
const UNAVAILABLE_STATE = /^(08...|28...|3D000|57P0.|53100|53300|58030|25006)$/;
/** What Prisma's adapter makes of the errors of a socket. */
const UNAVAILABLE_KIND = /^(DatabaseNotReachable|ConnectionClosed|SocketTimeout|TlsConnectionError)$/;
const NETWORK_CODE = /^E(CONN[A-Z]+|NOTFOUND|AI_AGAIN|PIPE|TIMEDOUT|(HOST|NET)(UNREACH|DOWN)|ADDRNOTAVAIL)$/;
/** `pg` gives these errors no code, and Prisma gives the last one a code that it also uses for mistakes. */
const UNAVAILABLE_MESSAGE =
  /^(Connection terminated|timeout (exceeded when trying to connect|expired)|Query read timeout|Client .* is not queryable|Cannot use a pool after calling end|Client network socket disconnected|Transaction API error: Unable to start a transaction)/;
const TLS_CODE = /^ERR_(SSL|TLS|OSSL)_|CERT|CRL|^UNABLE_TO_|^INVALID_(CA|PURPOSE)$/;

const fieldsOf = (error: unknown): ErrorFields => Object(error instanceof AggregateError ? error.errors[0] : error);

function adapterFieldsOf(error: unknown): ErrorFields['cause'] {
  const fields = fieldsOf(error);
  return (fields.name === 'DriverAdapterError' ? fields : fields.meta?.driverAdapterError)?.cause;
}

export const codeOf = (error: unknown): string => String(fieldsOf(error).code ?? '');

/** The SQLSTATE with which Postgres refused a statement or a connection, or ''. */
export function sqlStateOf(error: unknown): string {
  return adapterFieldsOf(error)?.originalCode ?? (fieldsOf(error).severity ? codeOf(error) : '');
}

/** The database cannot be used for now, as opposed to having refused this one statement. */
export function isUnavailable(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const [fields, adapter, state] = [fieldsOf(error), adapterFieldsOf(error), sqlStateOf(error)];
  if (state) return UNAVAILABLE_STATE.test(state) || /^(FATAL|PANIC)$/.test((adapter ?? fields).severity ?? '');
  // Embedded Postgres has no socket file while it restarts. Prisma passes on the code, but not the system call.
  const isSocketGone = fields.code === 'ENOENT' && (fields.syscall === 'connect' || error.name.startsWith('Prisma'));
  return (
    isSocketGone ||
    fields.code === 'ENOSPC' ||
    UNAVAILABLE_KIND.test(adapter?.kind ?? '') ||
    NETWORK_CODE.test(codeOf(error)) ||
    UNAVAILABLE_MESSAGE.test(causeOf(error))
  );
}

/** Such an error names the database's address, tables and statements, which are not for an agent. */
export const isDatabaseError = (error: unknown): boolean =>
  /^(Prisma|DriverAdapterError)/.test(fieldsOf(error).name ?? '') || sqlStateOf(error) !== '';

/** An error's message, as the answer to a call may give it. */
export function messageForCaller(error: unknown): string {
  if (!isDatabaseError(error)) return messageOf(error);
  return isUnavailable(error) ? "SkillOps's database cannot be reached." : "SkillOps's database refused a query.";
}

export const lacksTls = (error: unknown): boolean => causeOf(error) === 'The server does not support SSL connections';

export const isTlsFailure = (error: unknown): boolean => TLS_CODE.test(codeOf(error));
