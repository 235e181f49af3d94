/** Every skill gets these. */
export const isBasic = (name: string): boolean => /^(PATH|HOME|LANG|LC_.*|TZ|TMPDIR)$/.test(name);
/** SkillOps's own settings, which no skill ever gets. */
export const isReserved = (name: string): boolean => /^(SKILLOPS_.*|DATABASE_URL)$/.test(name);

function inherit(wanted: (name: string) => boolean): NodeJS.ProcessEnv {
  const entries = Object.entries(process.env).filter(([name]) => wanted(name) && !isReserved(name));
  return Object.fromEntries(entries) as NodeJS.ProcessEnv;
}

/** The variables that a skill's code may read, with the server's values. */
export function runnerEnvironment(secrets: string[], skillEnv: string[]): NodeJS.ProcessEnv {
  return inherit((name) => isBasic(name) || secrets.includes(name) || skillEnv.includes(name));
}

/** npm and pip need the machine's registry, proxy, certificate and compiler settings, whatever they are called. */
export function installerEnvironment(): NodeJS.ProcessEnv {
  return inherit(() => true);
}
