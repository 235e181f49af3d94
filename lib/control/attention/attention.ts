import { cachedMissCount } from '@/lib/control/misses';
import type { Actor } from '@/lib/domain/access/actor';
import { authorize } from '@/lib/domain/access/authorize';
import { INSTALL } from '@/lib/domain/access/team';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { type AttentionContext, readersOf } from './readers';
import { ATTENTION_KINDS, type Attention, type AttentionGroup, type AttentionQuery } from './schema';

/** The other groups wait no longer than this for the misses, which are read from the call log. */
const MISSES_WAIT_MS = 500;

function ownTeams(actor: Actor): string[] | null {
  const teams = actor.teams?.map(({ team }) => team) ?? [];
  const isInstallWide = authorize(actor, 'operate', INSTALL) || (actor.role !== 'member' && teams.length === 0);
  return isInstallWide ? null : teams.sort();
}

/** Everything that waits for a person, the most urgent first. */
export async function getAttention(context: AttentionContext, { team, only }: AttentionQuery): Promise<Attention> {
  if (team && !context.catalogue.teams.includes(team))
    throw new Refusal('invalid_request', msg('team.not_found', { name: team }));
  const teams = team ? [team] : ownTeams(context.actor);
  if (teams?.length === 0) return { teams, groups: [], counting: false };

  let counting = false;
  const readers = {
    ...readersOf(context, teams),
    async misses() {
      const { open, isCurrent } = await cachedMissCount(context, teams, MISSES_WAIT_MS);
      counting = !isCurrent;
      return { count: open };
    },
  };
  const kinds = ATTENTION_KINDS.filter((kind) => only?.includes(kind) ?? true);
  const groups = await Promise.all(kinds.map(async (kind) => ({ kind, ...(await readers[kind]()) }) as AttentionGroup));
  return { teams, groups: groups.filter(({ count }) => count > 0), counting };
}
