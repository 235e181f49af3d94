import { LRUCache } from 'lru-cache';
import { type Failure, unavailable } from '@/lib/domain/call/outcome';
import type { OpenBreaker } from '@/lib/domain/call/schema';
import type { SkillSource, SkillVersion } from '@/lib/domain/skill/version';
import { Breaker } from './breaker';

export const circuitOpen = (name: string): Failure =>
  unavailable('CIRCUIT_OPEN', `${name} has failed repeatedly, so calls to it are paused.`);

/** `resets` is the skill's count of resets when the breaker was made. */
type VersionBreaker = Omit<OpenBreaker, 'since'> & { resets: number; breaker: Breaker };

/** This server's circuit breakers, one for each version. */
export class Breakers {
  private readonly byHash = new LRUCache<string, VersionBreaker>({ max: 20_000 });

  constructor(private readonly skills: SkillSource) {}

  of({ hash, version, definition: { name } }: SkillVersion): Breaker {
    const resets = this.skills().get(name)?.resets ?? 0;
    const known = this.byHash.get(hash);
    if (known?.resets === resets) return known.breaker;
    const breaker = new Breaker();
    this.byHash.set(hash, { skill: name, version, resets, breaker });
    return breaker;
  }

  listOpen(): OpenBreaker[] {
    return [...this.byHash.values()].flatMap(({ skill, version, resets, breaker: { openSince } }) => {
      const state = this.skills().get(skill);
      const isServing = [state?.stable?.version, state?.rollout?.candidate.version].includes(version);
      const isOpen = openSince !== null && isServing && resets === (state?.resets ?? 0);
      return isOpen ? { skill, version, since: new Date(openSince).toISOString() } : [];
    });
  }
}
