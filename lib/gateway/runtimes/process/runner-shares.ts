import { groupBy } from '@/lib/util/collections';
import { reserveFor } from '@/lib/util/fair-share';
import type { Runner } from './runner';
import type { RunnerGroup } from './runner-group';

/** A caller's starts are spread out, since many at once would take the machine from running calls. */
const STARTS_AT_ONCE = 2;
/** A start that takes longer than this holds back no other. */
const START_MS = 400;

/** Who has the pool's runners at one moment. */
export class RunnerShares {
  /** How many runners each caller has used lately. */
  private readonly used = new Map<string, number>();
  /** How many of them nobody else has used. A runner that serves several callers counts for none of them. */
  private readonly held = new Map<string, number>();

  constructor(
    private readonly runners: Runner[],
    private readonly maxRunners: number,
  ) {
    for (const { callers } of runners)
      for (const caller of callers.keys()) {
        this.used.set(caller, (this.used.get(caller) ?? 0) + 1);
        if (callers.size === 1) this.held.set(caller, this.heldBy(caller) + 1);
      }
  }

  /** Each group with its waiting caller that holds least. Those that hold least come first. */
  inOrder(groups: Iterable<RunnerGroup>): [RunnerGroup, string][] {
    const byHeld = (a: string, b: string): number => this.heldBy(a) - this.heldBy(b);
    return [...groups]
      .map((group): [RunnerGroup, string] => [group, group.callers.sort(byHeld)[0] ?? ''])
      .sort(([, a], [, b]) => byHeld(a, b));
  }

  isStartingMany(caller: string): boolean {
    const since = performance.now() - START_MS;
    const starts = this.runners.filter((one) => one.state === 'starting' && (one.callers.get(caller) ?? 0) > since);
    return starts.length >= STARTS_AT_ONCE;
  }

  /** The idle runners to stop so that this caller may start one, or null if it must wait. */
  toEvictFor(caller: string): Runner[] | null {
    const free = this.maxRunners - this.runners.length;
    if (free > reserveFor(this.heldBy(caller))) return [];
    const needed = Math.max(1, 1 - free);
    const idle = this.takeableBy(caller, (a, b) => a.lastUsed - b.lastUsed).filter(({ load }) => load === 0);
    return idle.length >= needed ? idle.slice(0, needed) : null;
  }

  /** Runners under steady traffic are never idle, so a caller that waits long gets the one likely to finish soonest. */
  toRetireFor(caller: string): Runner | undefined {
    if (this.maxRunners - this.runners.length > reserveFor(this.heldBy(caller))) return undefined;
    return this.takeableBy(caller, (a, b) => b.busySince - a.busySince)[0];
  }

  private heldBy(caller: string): number {
    return this.held.get(caller) ?? 0;
  }

  /**
   * The runners that a caller may replace: first those whose other users would still have as many as it has, and then its
   * own. A caller that holds none may replace the rest too.
   */
  private takeableBy(caller: string, order: (a: Runner, b: Runner) => number): Runner[] {
    const held = this.heldBy(caller);
    const canSpare = (user: string): boolean => user === caller || (this.used.get(user) ?? 0) > held + 1;
    const {
      spare = [],
      own = [],
      needed = [],
    } = Object.fromEntries(
      groupBy(this.runners.filter(({ state }) => state === 'ready').sort(order), ({ callers }) => {
        if (callers.size === 1 && callers.has(caller)) return 'own';
        return [...callers.keys()].every(canSpare) ? 'spare' : 'needed';
      }),
    );
    return [...spare, ...own, ...(held === 0 ? needed : [])];
  }
}
