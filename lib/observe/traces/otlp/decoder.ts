import type { ChildProcess } from 'node:child_process';
import { setPriority } from 'node:os';
import pLimit from 'p-limit';
import { programPath } from '@/lib/platform/paths';
import { killOwned, spawnOwned } from '@/lib/platform/processes';
import { MINUTE_MS } from '@/lib/util/time';
import type { DecodeJob, DecodeResult } from './items';

const HEAP_MB = 512;
const TIMEOUT_MS = 20_000;
const IDLE_MS = 5 * MINUTE_MS;
/** An exporter gives up after ten seconds, so a longer queue would only do work that nobody waits for. */
const MAX_WAITING = { bytes: 48 * 2 ** 20, requests: 1000 };
/** On a busy machine, calls get the processor first. */
const NICENESS = 5;

/** The process that decodes requests, one at a time. It starts at the first request, and ends when it is idle. */
export class OtlpDecoder {
  private readonly inTurn = pLimit(1);
  private child: ChildProcess | undefined;
  private idle: NodeJS.Timeout | undefined;
  private waitingBytes = 0;

  hasRoom(): boolean {
    return this.waitingBytes < MAX_WAITING.bytes && this.inTurn.pendingCount < MAX_WAITING.requests;
  }

  /** Undefined if the process ended for another reason than this request. */
  async decode(job: DecodeJob): Promise<DecodeResult | undefined> {
    this.waitingBytes += job.body.length;
    try {
      return await this.inTurn(() => this.send(job));
    } finally {
      this.waitingBytes -= job.body.length;
    }
  }

  close(): void {
    clearTimeout(this.idle);
    if (this.child) killOwned(this.child);
    this.child = undefined;
  }

  private start(): ChildProcess {
    const child = spawnOwned(process.execPath, [`--max-old-space-size=${HEAP_MB}`, programPath('otlp-decoder')], {
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      serialization: 'advanced',
      env: {} as NodeJS.ProcessEnv,
    });
    const forget = (): void => {
      if (this.child === child) this.child = undefined;
    };
    child.on('error', forget).on('exit', forget);
    try {
      if (child.pid) setPriority(child.pid, NICENESS);
    } catch {
      // The server already runs at a lower priority.
    }
    return child;
  }

  private send(job: DecodeJob): Promise<DecodeResult | undefined> {
    clearTimeout(this.idle);
    this.child ??= this.start();
    const { child } = this;
    return new Promise((resolve) => {
      const tooCostly: DecodeResult = { refusal: 'too_many_spans', cause: '' };
      const finish = (result?: DecodeResult): void => {
        clearTimeout(timeout);
        child.off('message', finish).off('exit', onEnd).off('error', onEnd);
        this.idle = setTimeout(() => this.close(), IDLE_MS).unref();
        resolve(result);
      };
      // Node aborts when its heap is full.
      const onEnd = (): void => finish(child.signalCode === 'SIGABRT' ? tooCostly : undefined);
      const timeout = setTimeout(() => {
        this.close();
        finish(tooCostly);
      }, TIMEOUT_MS);
      child.on('message', finish).on('exit', onEnd).on('error', onEnd);
      child.send(job);
    });
  }
}
