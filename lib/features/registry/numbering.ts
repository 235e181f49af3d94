import semver from 'semver';

/** The author's own number if no other content has it, or else the next patch above all that are taken. */
export function versionNumber(declared: string, taken: string[]): string {
  if (!taken.includes(declared)) return declared;
  const [highest] = semver.rsort(taken.flatMap((version) => semver.coerce(version) ?? []));
  return highest?.inc('patch').version ?? '1.0.0';
}
