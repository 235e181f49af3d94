const SERVER_SETTING = /^(SKILLOPS_.*|DATABASE_URL|OTEL_EXPORTER_OTLP_(\w+_)?(HEADERS|CLIENT_KEY))$/;
const POSTGRES_CREDENTIAL = /^PG(PASSWORD|PASSFILE|SERVICEFILE|SSLKEY|SSLPASSWORD)$/;

/** Every skill gets these. */
export const isBasic = (name: string): boolean => /^(PATH|HOME|LANG|LC_.*|TZ|TMPDIR)$/.test(name);

/** SkillOps's own settings and credentials, which no skill ever gets. */
export const isReserved = (name: string): boolean => SERVER_SETTING.test(name) || POSTGRES_CREDENTIAL.test(name);

/** These decide which code a process loads as it starts, which is before any sandbox holds it. */
const LOADER_SETTING =
  /^((LD|DYLD|BASH|MALLOC)_\w*|GLIBC_TUNABLES|GCONV_PATH|LOCPATH|NLSPATH|ENV|NODE_(OPTIONS|PATH)|PYTHON(PATH|HOME|STARTUP))$/;

/** Whether a stored secret may have this name. */
export const mayBeStored = (name: string): boolean =>
  !isReserved(name) && !isBasic(name) && !LOADER_SETTING.test(name) && !(name in Object.prototype);

/** The server's variable of this name, if a skill may read it. */
export const variableOf = (name: string): string | undefined =>
  !isReserved(name) && Object.hasOwn(process.env, name) ? process.env[name] : undefined;

/** The server's variables that are wanted, without its own settings. */
export function inherit(wanted: (name: string) => boolean): NodeJS.ProcessEnv {
  const entries = Object.entries(process.env).filter(([name]) => wanted(name) && !isReserved(name));
  return Object.fromEntries(entries) as NodeJS.ProcessEnv;
}

/** The variables that a skill's code may read, with the server's values. Stored secrets are laid over these. */
export function runnerEnvironment(secrets: string[], skillEnv: string[]): NodeJS.ProcessEnv {
  return inherit((name) => isBasic(name) || secrets.includes(name) || skillEnv.includes(name));
}
