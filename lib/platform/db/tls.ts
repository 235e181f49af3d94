import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import { CommandError, messageOf } from '@/lib/util/errors';

/** The options of a TLS connection, or false for a plain one. */
export type Transport = ConnectionOptions | false;
type Parameters = Record<string, string | undefined>;

const MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
/** The values of `pg`'s own parameter, `ssl`. */
const SSL_FLAG: Parameters = { true: 'verify-full', 1: 'verify-full', false: 'disable', 0: 'disable' };
/** Where Debian, Red Hat and macOS keep the authorities that the system trusts. */
const SYSTEM_ROOTS = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt', '/etc/ssl/cert.pem'];

const parameter = (given: Parameters, name: string): string | undefined =>
  given[name] || process.env[`PG${name.toUpperCase()}`];

/** The file that a parameter names, or else libpq's default file if it exists. */
function fileOf(given: Parameters, name: string, defaultName: string): Buffer | undefined {
  const named = parameter(given, name);
  const file = named || path.join(homedir(), '.postgresql', defaultName);
  let bytes: Buffer | undefined;
  try {
    bytes = named || existsSync(file) ? readFileSync(file) : undefined;
  } catch (error) {
    throw new CommandError(`Cannot read the database's ${name} (${messageOf(error)}). Correct its path or its rights.`);
  }
  // Windows exports a certificate as DER. Node would skip it, and the server's certificate would get the blame.
  if (named && modeOf(given) !== 'no-verify' && !bytes?.includes('-----BEGIN'))
    throw new CommandError(
      `The database's ${name}, ${file}, is not in the PEM format. Save it as PEM (Base-64), in UTF-8.`,
    );
  return bytes;
}

function systemRoots(): Buffer | undefined {
  const file = [process.env.SSL_CERT_FILE ?? '', ...SYSTEM_ROOTS].find(existsSync);
  return file ? readFileSync(file) : undefined;
}

function modeOf(given: Parameters): string {
  const isSystem = parameter(given, 'sslrootcert') === 'system';
  const namesCertificate = given.sslrootcert || given.sslcert || given.sslnegotiation === 'direct';
  const mode =
    given.sslmode ||
    (given.ssl && (SSL_FLAG[given.ssl] ?? given.ssl)) ||
    (namesCertificate ? 'verify-full' : process.env.PGSSLMODE) ||
    (isSystem ? 'verify-full' : 'prefer');
  if (!MODES.includes(mode) && mode !== 'no-verify')
    throw new CommandError(`The database's sslmode must be one of ${MODES.join(', ')}.`);
  if (isSystem && mode !== 'verify-full')
    throw new CommandError(`sslrootcert=system needs sslmode=verify-full, and the mode is ${mode}.`);
  return mode;
}

/** The connections that libpq would try for these URL parameters and the `PGSSL*` variables, in order. */
export function transportsOf(given: Parameters): Transport[] {
  const mode = modeOf(given);
  if (mode === 'disable') return [false];
  const ca = parameter(given, 'sslrootcert') === 'system' ? systemRoots() : fileOf(given, 'sslrootcert', 'root.crt');
  const tls: ConnectionOptions = {
    ca,
    crl: fileOf(given, 'sslcrl', 'root.crl'),
    cert: fileOf(given, 'sslcert', 'postgresql.crt'),
    key: fileOf(given, 'sslkey', 'postgresql.key'),
    passphrase: given.sslpassword,
    rejectUnauthorized: mode.startsWith('verify') || (!!ca && mode !== 'no-verify'),
    // Anybody can get a certificate from a public authority, so without a root file the name is checked too.
    ...(ca && mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
  if (mode === 'allow') return [false, tls];
  return mode === 'prefer' ? [tls, false] : [tls];
}
