import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { Actor } from '@/lib/domain/access/actor';
import type { Database, Row } from '@/lib/platform/db';
import { rolesInForce } from './teams/memberships';

type PersonWithTeams = Row.User & { memberships: Row.Membership[] };

/** How many milliseconds the actor's roles stay as they are: 0 if they have changed, or the person is gone. */
export function rolesTimeLeft(person: PersonWithTeams | undefined, { role, teams }: Actor, now: Date): number {
  if (person?.role !== role || !isDeepStrictEqual(rolesInForce(person.memberships, now), teams)) return 0;
  const ends = person.memberships.map(({ confirmedUntil }) => (confirmedUntil?.getTime() ?? 0) - now.getTime());
  return Math.min(...ends.filter((left) => left > 0));
}

/** The roles of the people who have used MCP with a cookie, which is checked only when a stream opens. */
export class WatchedPeople {
  private byId = new Map<string, PersonWithTeams>();
  /** Or a slow load could put older rows over newer ones. */
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly db: Database,
    private readonly now: () => Date,
  ) {}

  /** From now on, `timeLeft` knows this person. */
  async watch(actor: Actor): Promise<void> {
    if (this.timeLeft(actor) <= 0) await this.reload([actor.id]);
  }

  reload(newIds: string[] = []): Promise<void> {
    return this.inTurn(async () => {
      const ids = [...this.byId.keys(), ...newIds];
      if (!ids.length) return;
      const rows = await this.db.user.findMany({
        where: { id: { in: ids } },
        include: { memberships: { orderBy: { teamName: 'asc' } } },
      });
      this.byId = new Map(rows.map((row) => [row.id, row]));
    });
  }

  timeLeft(actor: Actor): number {
    return rolesTimeLeft(this.byId.get(actor.id), actor, this.now());
  }
}
