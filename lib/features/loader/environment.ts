/** SkillOps's own settings, which no skill ever gets. */
export const isReserved = (name: string) => name.startsWith('SKILLOPS_') || name === 'DATABASE_URL';

const isBasic = (name: string) => /^(PATH|HOME|LANG|LC_.*|TZ|TMPDIR)$/.test(name);

/** Whether a skill's code can read a variable, given its secrets and `SKILLOPS_SKILL_ENV`. */
export function isPassed(name: string, allowed: string[]): boolean {
  return isBasic(name) || (allowed.includes(name) && !isReserved(name));
}
