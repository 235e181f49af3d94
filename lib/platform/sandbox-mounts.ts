// Decides which of the machine's files a sandbox sees.
import { existsSync, lstatSync, readlinkSync } from 'node:fs';
import path from 'node:path';

export interface Mounts {
  read: string[];
  write?: string[];
  /** Folders that stay empty even if they lie inside a visible one. What is listed inside them is still visible. */
  hidden: string[];
}

const under = (folder: string, names: string): string[] => names.split(' ').map((name) => path.join(folder, name));

const PROGRAMS = 'bin sbin lib lib32 lib64 libexec include';
/** Neither `/etc` nor `/usr` is shown whole, because both hold credentials, such as a registry's token. */
const SYSTEM = [
  ...under('/', PROGRAMS),
  ...under('/usr', `${PROGRAMS} share`),
  ...under('/usr/local', `${PROGRAMS} share`),
  ...under('/etc', 'ld.so.cache alternatives passwd group os-release localtime timezone fonts mime.types'),
  ...under('/etc', 'hosts host.conf resolv.conf nsswitch.conf gai.conf services protocols'),
  ...under('/etc', 'ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates crypto-policies'),
  ...under('/etc/pki', 'tls/certs tls/cert.pem tls/openssl.cnf ca-trust'),
  '/nix/store',
];
/** The server's variables that name a company's own TLS roots. */
const CERTIFICATE_VARIABLE =
  /^((NIX_)?SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE|GIT_SSL_CAINFO)$/;

/** What a program needs of the folder that it is installed in. The rest is left out, since that may be a home or a project. */
export function installedFiles(prefix: string): string[] {
  const ofConda = existsSync(path.join(prefix, 'conda-meta')) ? ' share ssl etc' : '';
  return under(prefix, `${PROGRAMS} pyvenv.cfg${ofConda}`);
}

/** The real path of a file that exists. Each link on the way there is added to `links`. */
function follow(file: string, links: Map<string, string>): string {
  let real = '/';
  for (const name of file.split('/')) {
    real = path.join(real, name);
    if (!lstatSync(real).isSymbolicLink()) continue;
    const target = readlinkSync(real);
    links.set(real, target);
    real = follow(path.isAbsolute(target) ? target : `${path.dirname(real)}/${target}`, links);
  }
  return real;
}

const isBelow = (inner: string, outer: string): boolean => inner.startsWith(path.join(outer, '/'));

/**
 * Bubblewrap's arguments that show these files at their own paths. Links are followed, so never pass a path that a
 * skill's code could have replaced.
 */
export function mountArguments({ read, write = [], hidden }: Mounts): string[] {
  const links = new Map<string, string>();
  const kinds = new Map<string, 'hidden' | 'read' | 'write' | 'link'>();
  const certificates = Object.entries(process.env).flatMap(([name, value = '']) =>
    CERTIFICATE_VARIABLE.test(name) ? value.split(':') : [],
  );
  const existing = (files: string[]) => files.filter((file) => path.isAbsolute(file) && existsSync(file));
  for (const file of existing(hidden)) kinds.set(follow(file, new Map()), 'hidden');
  for (const file of existing([...SYSTEM, ...certificates, ...read])) kinds.set(follow(file, links), 'read');
  for (const file of existing(write)) kinds.set(follow(file, links), 'write');
  for (const file of links.keys()) kinds.set(file, 'link');

  const [mounted, args, lastly]: [string[], string[], string[]] = [[], [], []];
  // A folder sorts before what is in it, so the last mount around a path is the nearest one.
  for (const file of [...kinds.keys()].sort()) {
    const kind = kinds.get(file);
    const around = kinds.get(mounted.findLast((outer) => isBelow(file, outer)) ?? '');
    const isVisible = around === 'read' || around === 'write';
    if (kind === 'write') args.push('--bind', file, file);
    else if (kind === 'read' && !isVisible) args.push('--ro-bind', file, file);
    else if (kind === 'link' && !isVisible) args.push('--symlink', links.get(file) ?? '', file);
    else if (kind === 'hidden' && isVisible) {
      args.push('--tmpfs', file);
      lastly.push('--remount-ro', file);
    } else continue;
    mounted.push(file);
  }
  return [...args, ...lastly];
}
