import type { Database } from './db';
import { Repeating } from './repeating';

const POLL_MS = 400;

/** Keeps what this process holds in memory in step with the changes that any replica commits. */
export class Revisions {
  private seen = -1;
  private readonly followers: (() => Promise<void>)[] = [];
  private readonly listeners: (() => void)[] = [];
  private readonly task = new Repeating('Reading changes from the database', () => this.check());

  constructor(private readonly db: Database) {}

  /** Loads now, and again after every change. */
  async follow(reload: () => Promise<void>): Promise<void> {
    await reload();
    this.followers.push(reload);
  }

  /** Hears of each change once every follower has it. */
  afterChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  get isCurrent(): boolean {
    return this.task.healthy;
  }

  start(): void {
    this.task.every(POLL_MS);
  }

  /** Resolves once every change committed so far is in memory, or the database has failed to say. */
  catchUp(): Promise<void> {
    return this.task.run();
  }

  stop(): Promise<void> {
    return this.task.stop();
  }

  private async check(): Promise<void> {
    const { revision } = await this.db.install.findFirstOrThrow({ select: { revision: true } });
    if (revision === this.seen) return;
    await Promise.all(this.followers.map((reload) => reload()));
    this.seen = revision;
    for (const listener of this.listeners) listener();
  }
}
