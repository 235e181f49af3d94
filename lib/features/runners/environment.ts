const BASICS = /^(PATH|HOME|LANG|LC_.*|TZ|TMPDIR)$/;
const SERVERS_OWN = /^(SKILLOPS_.*|DATABASE_URL)$/;

function inherit(wanted: (name: string) => boolean): NodeJS.ProcessEnv {
  const entries = Object.entries(process.env).filter(([name]) => wanted(name) && !SERVERS_OWN.test(name));
  return Object.fromEntries(entries) as NodeJS.ProcessEnv;
}

/** The variables that a skill's code may read, with the server's values. */
export function runnerEnvironment(secrets: string[], skillEnv: string[]): NodeJS.ProcessEnv {
  return inherit((name) => BASICS.test(name) || secrets.includes(name) || skillEnv.includes(name));
}

/** npm and pip need the machine's registry, proxy, certificate and compiler settings, whatever they are called. */
export function installerEnvironment(): NodeJS.ProcessEnv {
  return inherit(() => true);
}
