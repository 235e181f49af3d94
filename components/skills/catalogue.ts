import { type inferParserType, parseAsBoolean, parseAsString, parseAsStringLiteral } from 'nuqs';
import { matcher } from '@/components/patterns/search';
import type { SkillSummary } from '@/lib/control/registry/schema';
import type { Activity } from '@/lib/domain/traces/schema';

export type SkillRow = SkillSummary & { activity: Activity | undefined };

export const STATES = ['on', 'off', 'failing', 'pending'] as const;

const STATE_FILTERS: Record<(typeof STATES)[number], (row: SkillRow) => boolean> = {
  on: (row) => row.enabled,
  off: (row) => !row.enabled,
  failing: (row) => Boolean(row.activity?.failures),
  pending: (row) => row.pending !== null,
};

/** The list's view, as the URL holds it. */
export const viewParsers = {
  q: parseAsString.withDefault(''),
  tag: parseAsString,
  group: parseAsString,
  owner: parseAsString,
  team: parseAsString,
  state: parseAsStringLiteral(STATES),
  sort: parseAsStringLiteral(['name', 'calls', 'success']).withDefault('name'),
  desc: parseAsBoolean.withDefault(false),
};
export type SkillListView = inferParserType<typeof viewParsers>;

export function withActivity(skills: SkillSummary[], activity: Activity[]): SkillRow[] {
  const bySkill = new Map(activity.map((entry) => [entry.skill, entry]));
  return skills.map((skill) => ({ ...skill, activity: bySkill.get(skill.name) }));
}

export function filterByState(rows: SkillRow[], state: SkillListView['state']): SkillRow[] {
  return state ? rows.filter(STATE_FILTERS[state]) : rows;
}

/** An MCP server's prompts, resources and instructions are stored as skills, but no agent calls them as tools. */
const isMcpContent = ({ kind, internal }: SkillRow): boolean => kind === 'mcp' && internal === true;

/** Applies every filter but the state, whose cards count what is left. Only a search or a group finds MCP content. */
export function filterSkills(rows: SkillRow[], { q, tag, group, owner, team }: SkillListView): SkillRow[] {
  const matches = matcher(q);
  return rows.filter(
    (row) =>
      (!isMcpContent(row) || q || group) &&
      (!tag || row.tags.includes(tag)) &&
      (!group || row.group === group) &&
      (!owner || row.owner === owner) &&
      (!team || row.team === team) &&
      (!q || matches([row.name, row.summary, row.description, ...row.tags].join(' '))),
  );
}

/** `rows` come in name order. Skills with no calls have no figure to compare, and stay last either way. */
export function sortSkills(rows: SkillRow[], { sort, desc }: SkillListView): SkillRow[] {
  if (sort === 'name') return desc ? rows.toReversed() : rows;
  const figure = ({ calls, failures }: Activity) => (sort === 'calls' ? calls : 1 - failures / calls);
  return rows.toSorted(({ activity: a }, { activity: b }) => {
    if (!a?.calls || !b?.calls) return Number(!a?.calls) - Number(!b?.calls);
    return desc ? figure(b) - figure(a) : figure(a) - figure(b);
  });
}

export function facetValues(rows: SkillRow[], facet: 'tag' | 'group' | 'owner'): string[] {
  return [...new Set(rows.flatMap((row) => (facet === 'tag' ? row.tags : (row[facet] ?? []))))].sort();
}
