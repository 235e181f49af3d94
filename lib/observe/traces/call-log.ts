import path from 'node:path';
import type {
  CallRecorder,
  FinishedCall,
  FinishedRouting,
  PlanRecorder,
  RecordedPlan,
  RoutingRecorder,
} from '@/lib/domain/call/span';
import { Spool } from '@/lib/gateway';
import { BackgroundTask } from '@/lib/platform/background-task';
import type { Database } from '@/lib/platform/db';
import { noteFailure } from '@/lib/platform/failures';
import { causeOf } from '@/lib/platform/log';
import type { Settings } from '@/lib/platform/settings';
import { withTimeout } from '@/lib/util/async';
import { DeadLetterFile } from './dead-letter-file';
import { UserEraser } from './erase';
import { SpanSerializer } from './serializer';
import { storeSpans } from './store';

const DRAIN_MS = 250;
const READ_WAIT_MS = 2000;
const CLOSE_WAIT_MS = 10_000;

/** Masks each call into the spool before it is answered, and drains the spool to Postgres in the background. */
export class CallLog implements CallRecorder, RoutingRecorder, PlanRecorder {
  readonly rows: SpanSerializer;
  readonly refused: DeadLetterFile;
  readonly eraser: UserEraser;
  /** Stores what waits for the log outside this spool, so that a reader sees that too. */
  readonly alsoSettles: (() => unknown)[] = [];
  /** Reaches the dead letters of this server's other processes. */
  alsoErases?: () => Promise<unknown>;
  private readonly spool: Spool;
  private readonly draining: BackgroundTask;
  /** The dead letters may hold lines of an erased user. The drain looks, since only it writes that file. */
  private mustEraseRefused = false;

  constructor(db: Database, { processDir, spoolBytes, skillEnv }: Settings, pseudonymOf: (subject: string) => string) {
    const dir = path.join(processDir, 'spool');
    this.rows = new SpanSerializer(skillEnv, pseudonymOf);
    this.spool = new Spool(dir, spoolBytes);
    this.refused = new DeadLetterFile(dir);
    this.eraser = new UserEraser(db, pseudonymOf);
    this.draining = new BackgroundTask('store_log', async () => {
      await this.spool.drain(async (lines) => {
        const refused = await this.eraser.withoutErasedLines(await storeSpans(db, lines));
        if (refused.length) await this.refused.add(refused);
        await this.eraser.eraseLateLines(lines);
      });
      if (!this.mustEraseRefused) return;
      this.mustEraseRefused = false;
      await this.refused.filter((lines) => this.eraser.withoutErasedLines(lines));
    });
    this.draining.every(DRAIN_MS);
  }

  get waitingBytes(): number {
    return this.spool.bytes;
  }

  hasRoom(): boolean {
    return this.spool.hasRoom();
  }

  record(call: FinishedCall): Promise<void> | undefined {
    return this.append(call.traceId, () => this.rows.linesOf(call));
  }

  /** A routing changes nothing, so it is answered without a record when the spool is full. */
  recordRouting(routing: FinishedRouting): void {
    if (this.hasRoom()) void this.append(routing.traceId, () => this.rows.lineOfRouting(routing));
  }

  recordPlan(plan: RecordedPlan): void {
    if (this.hasRoom()) void this.append(plan.traceId, () => this.rows.linesOfPlan(plan));
  }

  private append(traceId: string, lines: () => string): Promise<void> | undefined {
    try {
      return this.spool.appendSoon(lines());
    } catch (error) {
      // The work is done, and its caller needs the answer more than the log needs the row.
      const message = `A span of trace ${JSON.stringify(traceId)} could not be logged: ${causeOf(error)}`;
      noteFailure('keep_log', message, '', traceId);
      return undefined;
    }
  }

  /** Waits until the calls answered so far are in the database, but not for long if the database is far behind. */
  async settle(): Promise<void> {
    await withTimeout(READ_WAIT_MS, Promise.all([this.draining.run(), ...this.alsoSettles.map((settle) => settle())]));
  }

  /** Stores everything that was recorded so far, and says whether that worked. */
  async flush(): Promise<boolean> {
    await this.draining.run();
    return this.draining.healthy;
  }

  /** Removes the lines of erased users from this server's dead letters. */
  async eraseRefused(): Promise<void> {
    this.mustEraseRefused = true;
    await Promise.all([this.draining.run(), this.alsoErases?.()]);
  }

  /** Lines that are not stored within `CLOSE_WAIT_MS` stay in the spool for the next start. */
  async close(): Promise<void> {
    void this.draining.run();
    await withTimeout(CLOSE_WAIT_MS, this.draining.stop());
  }
}
