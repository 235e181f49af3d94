import {
  BrokenCircuitError,
  type CircuitBreakerPolicy,
  CircuitState,
  ConsecutiveBreaker,
  circuitBreaker as createBreaker,
  ExponentialBackoff,
  handleWhenResult,
  noJitterGenerator,
} from 'cockatiel';
import { LRUCache } from 'lru-cache';
import { type Failure, unavailable } from '@/lib/domain/call/outcome';
import type { OpenBreaker } from '@/lib/domain/call/schema';
import type { SkillSource, SkillVersion } from '@/lib/domain/skill/version';
import type { CallResult, SkillCall, Stage } from '../context';

const FAILURES_IN_A_ROW = 10;
const PAUSE = { initialDelay: 5000, maxDelay: 60_000, generator: noJitterGenerator };

export const circuitOpen = (name: string): Failure =>
  unavailable('CIRCUIT_OPEN', `${name} has failed repeatedly, so calls to it are paused.`);

/** `since` is empty while the breaker is closed. `resets` is the skill's count of resets when the breaker was made. */
type Breaker = OpenBreaker & { resets: number; policy: CircuitBreakerPolicy };

/** This server's circuit breakers, one for each version. */
export class Breakers {
  private readonly byHash = new LRUCache<string, Breaker>({ max: 20_000 });

  constructor(private readonly skills: SkillSource) {}

  of({ hash, version, definition: { name } }: SkillVersion): Breaker {
    const resets = this.skills().get(name)?.resets ?? 0;
    const known = this.byHash.get(hash);
    if (known?.resets === resets) return known;
    const policy = createBreaker(
      handleWhenResult((result) => !(result as CallResult).outcome.ok),
      { breaker: new ConsecutiveBreaker(FAILURES_IN_A_ROW), halfOpenAfter: new ExponentialBackoff(PAUSE) },
    );
    const breaker = { skill: name, version, since: '', resets, policy };
    policy.onBreak(() => Object.assign(breaker, { since: breaker.since || new Date().toISOString() }));
    policy.onReset(() => Object.assign(breaker, { since: '' }));
    this.byHash.set(hash, breaker);
    return breaker;
  }

  /** Whether a call now would be refused. After the first pause, one call may be let through as a probe. */
  isPaused(skill: SkillVersion): boolean {
    const { since } = this.of(skill);
    return since !== '' && Date.now() - Date.parse(since) < PAUSE.initialDelay;
  }

  listOpen(): OpenBreaker[] {
    return [...this.byHash.values()].flatMap(({ skill, version, since, resets }) => {
      const state = this.skills().get(skill);
      const isServing = [state?.stable?.version, state?.rollout?.candidate.version].includes(version);
      return since && isServing && resets === (state?.resets ?? 0) ? { skill, version, since } : [];
    });
  }
}

/** Wraps a failure that says nothing about the skill's health, so that the breaker does not count it. */
class IgnoredByBreaker extends Error {
  constructor(readonly result: CallResult) {
    super();
  }
}

/** An ignored probe closes the breaker, so a probe is ignored only if the skill itself gave the answer. */
function countsAsFailure({ failureKind, error }: Failure, isProbe: boolean): boolean {
  if (isProbe)
    return failureKind !== undefined || error.code === 'EXTERNAL_TIMEOUT' || error.code === 'OUTCOME_UNKNOWN';
  return failureKind !== undefined && failureKind !== 'unavailable';
}

/**
 * Other calls are refused until the probe has ended. So it is not cancelled, which would leave the skill's health unknown,
 * and it has passed as soon as the skill asks a question.
 */
function probe(call: SkillCall, next: (call: SkillCall) => Promise<CallResult>) {
  let onQuestion = (): void => {};
  const asked = new Promise<CallResult>((resolve) => {
    onQuestion = () => resolve({ outcome: { ok: true, data: null } });
  });
  const result = next({ ...call, cancellation: undefined, onQuestion });
  return { result, verdict: Promise.race([result, asked]) };
}

/** Pauses a version that keeps failing. A call from the playground neither trips a breaker nor is stopped by one. */
export const circuitBreaker =
  (breakers: Breakers): Stage =>
  async (call, next) => {
    if (call.request.caller.source === 'playground') return next(call);
    const { policy, skill: name } = breakers.of(call.skill);
    const isProbe = policy.state === CircuitState.Open;
    // Other calls would wait for the probe, which may hang.
    if (policy.state === CircuitState.HalfOpen) return { outcome: circuitOpen(name) };
    let probing: ReturnType<typeof probe> | undefined;
    try {
      const verdict = await policy.execute(async () => {
        if (isProbe) probing = probe(call, next);
        const result = await (probing?.verdict ?? next(call));
        if (!result.outcome.ok && !countsAsFailure(result.outcome, isProbe)) throw new IgnoredByBreaker(result);
        return result;
      });
      return probing?.result ?? verdict;
    } catch (error) {
      if (error instanceof IgnoredByBreaker) return error.result;
      if (error instanceof BrokenCircuitError) return { outcome: circuitOpen(name) };
      throw error;
    }
  };
