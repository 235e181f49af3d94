import { LRUCache } from 'lru-cache';
import { type Failure, type Outcome, unavailable } from '@/lib/domain/call/outcome';
import type { OpenBreaker } from '@/lib/domain/call/schema';
import type { SkillSource, SkillVersion } from '@/lib/domain/skill/version';
import { type CallResult, callerIdOf, type SkillCall, type Stage } from '../context';
import { Breaker, type Verdict } from './circuit-breaker-state';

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

/** A probe passes whenever the skill itself gave the answer, even if that is an error. */
function verdictOn(outcome: Outcome, isProbe: boolean): Verdict {
  if (outcome.ok) return 'passed';
  const { failureKind, error } = outcome;
  if (error.code === 'OVERLOADED') return 'unknown';
  if (!isProbe) return failureKind === undefined || failureKind === 'unavailable' ? 'unknown' : 'failed';
  return failureKind || error.code === 'EXTERNAL_TIMEOUT' || error.code === 'OUTCOME_UNKNOWN' ? 'failed' : 'passed';
}

/**
 * Other calls are refused until the probe has ended. So it is not cancelled, which would leave the skill's health unknown,
 * and it has passed as soon as the skill asks a question.
 */
async function probe(
  call: SkillCall,
  next: (call: SkillCall) => Promise<CallResult>,
  end: (verdict: Verdict) => void,
): Promise<CallResult> {
  const result = await next({ ...call, cancellation: undefined, onQuestion: () => end('passed') });
  end(verdictOn(result.outcome, true));
  return result;
}

/** Pauses a version that keeps failing. A call from the playground neither trips a breaker nor is stopped by one. */
export const circuitBreaker =
  (breakers: Breakers): Stage =>
  async (call, next) => {
    if (call.request.caller.source === 'playground') return next(call);
    const [breaker, caller] = [breakers.of(call.skill), callerIdOf(call)];
    if (breaker.refuses(caller)) return { outcome: circuitOpen(call.skill.definition.name) };
    const endProbe = breaker.startProbe(caller);
    if (endProbe) return probe(call, next, endProbe);
    const result = await next(call);
    breaker.count(caller, verdictOn(result.outcome, false));
    return result;
  };
