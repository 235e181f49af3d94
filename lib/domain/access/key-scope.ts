import { joinMessages, type Message, msg } from '@/lib/util/message';
import type { Actor } from './actor';

type Scope = Omit<NonNullable<Actor['scope']>, 'team'>;
type Labelled = { tags: string[]; group: string | null };

/** A limited key reaches a skill that has one of its tags or groups, spelled exactly alike. */
export const isInScope = (scope: Scope, { tags, group }: Labelled): boolean =>
  tags.some((tag) => scope.tags.includes(tag)) || (group !== null && scope.groups.includes(group));

const fold = (label: string): string => label.normalize('NFKC').toLowerCase();

function unknownLabels(named: string[], known: string[], warning: (label: string) => Message): Message[] {
  return named
    .filter((label) => !known.includes(label))
    .map((label) => {
      const meant = known.find((other) => fold(other) === fold(label));
      return meant ? joinMessages([warning(label), msg('common.did_you_mean', { name: meant })], ' ') : warning(label);
    });
}

/** What is probably a mistake in a key's tags and groups, given the released skills. */
export function scopeWarnings(scope: Scope, skills: Labelled[]): Message[] {
  if (!scope.tags.length && !scope.groups.length) return [];
  const [tags, groups] = [skills.flatMap(({ tags }) => tags), skills.flatMap(({ group }) => group ?? [])];
  return [
    ...(skills.some((skill) => isInScope(scope, skill)) ? [] : [msg('access.key_reaches_nothing')]),
    ...unknownLabels(scope.tags, tags, (tag) => msg('access.unknown_tag', { tag })),
    ...unknownLabels(scope.groups, groups, (group) => msg('access.unknown_group', { group })),
  ];
}
