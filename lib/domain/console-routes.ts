import type { CallFilter } from './traces/schema';

export function queryString(fields: Record<string, unknown>): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined && value !== null);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return query && `?${query}`;
}

/** Browsers and HTTP clients take `.` and `..` out of a path, however those are encoded. */
export const fitsInPath = (id: string): boolean => id !== '.' && id !== '..';

/** The console's addresses. Skill names and trace ids are any text, so links are made here and nowhere else. */
export const routes = {
  home: '/',
  skills: '/skills',
  importOpenApi: '/import',
  report: (week: string, view: Record<string, string> = {}) =>
    `/reports/${encodeURIComponent(week)}${queryString(view)}`,
  skill: (name: string, tab?: string) => `/skills/${encodeURIComponent(name)}${queryString({ tab })}`,
  run: (skill: string, run: string) => `/skills/${encodeURIComponent(skill)}${queryString({ tab: 'runs', run })}`,
  editor: (start?: { skill: string; from: string }) => `/editor${queryString({ ...start })}`,
  newSkill: (triggers: string[]) => `/editor${queryString({ triggers: JSON.stringify(triggers) })}`,
  /** The editor, with a fix drafted from the skill's cases. `against` is the skill that it is confused with. */
  suggestFix: (skill: string, against?: string | null) => `/editor${queryString({ skill, suggest: against ?? '' })}`,
  routing: (tab: string, more?: Record<string, string>) => `/routing${queryString({ tab, ...more })}`,
  alerts: '/settings/alerts',
  teams: (team?: string) => `/settings/teams${queryString({ team })}`,
  connect: '/connect',
  keys: '/settings/keys',
  reviews: '/reviews',
  review: (id: string) => `/reviews/${encodeURIComponent(id)}`,
  rollouts: '/rollouts',
  approvals: '/approvals',
  approval: (id: string) => `/approvals/${encodeURIComponent(id)}`,
  rollout: (id: string) => `/rollouts/${encodeURIComponent(id)}`,
  playground: (skill?: string, more?: { trace: string; span: string } | { review: string }) =>
    `/playground${queryString({ skill, ...more })}`,
  traces: (filter: CallFilter & { range?: string }) => `/traces${queryString(filter)}`,
  /** The calls behind a health figure. The range is fixed, so the link opens the same calls next week. */
  callsInRange: (
    { from, to }: { from: Date | string; to: Date | string },
    { skill, ...filter }: CallFilter = {},
  ): string =>
    routes.traces({
      skill,
      source: 'production',
      ...filter,
      from: new Date(from).toISOString(),
      to: new Date(to).toISOString(),
    }),
  trace: (id: string, span?: string) =>
    fitsInPath(id)
      ? `/traces/${encodeURIComponent(id)}${queryString({ span })}`
      : `/traces/-${queryString({ id, span })}`,
  signIn: (next?: string) => `/sign-in${queryString({ next })}`,
};

/** The name or id that one of `routes` put in a path. */
export function lastSegment(pathname: string): string {
  return decodeURIComponent(pathname.slice(pathname.lastIndexOf('/') + 1));
}

/** Where to go after signing in: `next` if it is on this site, else home. */
export function afterSignInUrl(next: string | null, origin: string): string {
  const url = next?.startsWith('/') && URL.canParse(next, origin) ? new URL(next, origin) : null;
  return url?.origin === origin ? url.href : origin + routes.home;
}
