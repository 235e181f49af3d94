/** `SKILLOPS_SKILL_ENV` also carries harmless values such as a region, so there the name decides. */
const SECRET_NAME = /key|token|secret|passw|credential|auth|dsn|_url$/i;

/** The values that a skill with these `secrets` can read and that nobody else may. */
export function secretValues(secrets: string[], skillEnv: string[]): string[] {
  return [...secrets, ...skillEnv.filter((name) => SECRET_NAME.test(name))].flatMap((name) => process.env[name] || []);
}
