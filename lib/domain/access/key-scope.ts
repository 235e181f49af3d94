import { joinMessages, type Message, msg } from '@/lib/util/message';
import type { Actor } from './actor';
import type { Owned } from './team';

type Scope = Omit<NonNullable<Actor['scope']>, 'team'>;
type Labelled = { name?: string; tags: string[]; group: string | null };

export const isLimited = ({ tags, groups, skills }: Scope): boolean =>
  Boolean(tags.length || groups.length || skills?.length);

/** A limited key reaches a skill that it names, or that has one of its tags or groups, spelled exactly alike. */
export const isInScope = (scope: Scope, { name, tags, group }: Labelled): boolean =>
  (name !== undefined && Boolean(scope.skills?.includes(name))) ||
  tags.some((tag) => scope.tags.includes(tag)) ||
  (group !== null && scope.groups.includes(group));

const fold = (label: string): string => label.normalize('NFKC').toLowerCase();

function unknownLabels(named: string[], known: string[], warning: (label: string) => Message): Message[] {
  return named
    .filter((label) => !known.includes(label))
    .map((label) => {
      const meant = known.find((other) => fold(other) === fold(label));
      return meant ? joinMessages([warning(label), msg('common.did_you_mean', { name: meant })], ' ') : warning(label);
    });
}

/** What is probably a mistake in a key's tags, groups and skills, given the released skills. */
export function scopeWarnings(scope: Scope & Pick<Owned, 'team'>, released: (Required<Labelled> & Owned)[]): Message[] {
  if (!isLimited(scope)) return [];
  const { team, skills: named = [] } = scope;
  const [tags, groups] = [released.flatMap(({ tags }) => tags), released.flatMap(({ group }) => group ?? [])];
  const names = released.map(({ name }) => name);
  const matching = released.filter((skill) => isInScope(scope, skill));
  const outsideTeam = team ? matching.filter((skill) => skill.team !== team).map(({ name }) => name) : [];
  return [
    ...(matching.length > outsideTeam.length ? [] : [msg('access.key_reaches_nothing')]),
    ...unknownLabels(scope.tags, tags, (tag) => msg('access.unknown_tag', { tag })),
    ...unknownLabels(scope.groups, groups, (group) => msg('access.unknown_group', { group })),
    ...unknownLabels(named, names, (name) => msg('access.unknown_skill', { name })),
    ...outsideTeam
      .filter((name) => named.includes(name))
      .map((name) => msg('access.skill_outside_team', { name, team: team ?? '' })),
  ];
}
