import type { RegistryContext } from '@/lib/control/registry';
import type { Definition } from '@/lib/domain/skill/definition';
import { httpRemoteOf } from '@/lib/domain/skill/remote';
import { groupBy } from '@/lib/util/collections';
import type { ReviewProblems, SentSecret } from './schema';

/** Each secret of an HTTP skill, with the host that gets it. */
function destinationsOf({ name, remote, secrets }: Definition): { skill: string; secret: string; host: string }[] {
  const url = httpRemoteOf(remote)?.url;
  if (!url) return [];
  const host = URL.canParse(url) ? new URL(url).origin : url.replace(/(?<=\}).*/s, '');
  return secrets.map((secret) => ({ skill: name, secret, host }));
}

/**
 * The secrets that these versions would send to a host where no released skill sends them. In a review of hundreds of
 * skills, nobody would find the one that does so by reading each diff.
 */
export function sentSecrets(
  { catalogue }: RegistryContext,
  proposed: Definition[],
  problems: ReviewProblems,
): SentSecret[] {
  const keyOf = ({ skill, secret, host }: ReturnType<typeof destinationsOf>[number]): string =>
    `${catalogue.skills.get(skill)?.team ?? ''} ${secret} ${host}`;
  const destinations = proposed.flatMap(destinationsOf);
  if (!destinations.length) return [];
  const released = [...catalogue.skills.values()].flatMap(({ stable }) =>
    stable ? destinationsOf(stable.definition) : [],
  );
  const known = new Set(released.map(keyOf));
  const fresh = groupBy(
    destinations.filter((one) => !known.has(keyOf(one))),
    keyOf,
  );
  const kinds = new Map(problems.map(({ skill, name, kind }) => [`${skill} ${name}`, kind]));
  return Array.from(fresh.values(), (all) => {
    const [{ skill, secret, host }] = all as [(typeof all)[number]];
    const kind = kinds.get(`${skill} ${secret}`);
    const others = released.filter((one) => one.secret === secret && one.host !== host).map((one) => one.host);
    const is_set = kind === 'secret_unconfirmed' ? null : kind !== 'secret_unset';
    return { secret, host, skills: all.map((one) => one.skill), is_set, other_hosts: [...new Set(others)] };
  });
}
