import { Worker } from 'node:worker_threads';
import { HAS_FEW_CORES, lastCallAt } from './pacing';
import { programPath } from './paths';
import type { ThreadMethods, ThreadReply, ThreadRequest } from './thread-server';

/** V8's default would let each thread grow by 48 MB. */
const YOUNG_HEAP_MB = 6;

interface ThreadOptions {
  idleMs: number;
  /** Called after `idleMs` without a request. Unless it returns false, the thread then ends. */
  onIdle?(): boolean;
  /** The thread has ended, and what it held is gone. */
  onEnd?(): void;
}

/** A `NAME.main.ts` that calls `serveThread`. It starts with the first request, and keeps no idle process alive. */
export class ProgramThread<Methods extends ThreadMethods<Methods>> {
  private worker?: Worker;
  private idle?: NodeJS.Timeout;
  private lastId = 0;
  private readonly waiting = new Map<number, { resolve(result: never): void; reject(error: unknown): void }>();

  constructor(
    private readonly name: string,
    private readonly options: ThreadOptions,
  ) {}

  /** Requests begin in the order in which they are made. */
  ask<Name extends keyof Methods & string>(
    method: Name,
    ...args: Parameters<Methods[Name]>
  ): Promise<Awaited<ReturnType<Methods[Name]>>> {
    return new Promise((resolve, reject) => {
      const worker = this.worker ?? this.start();
      const id = ++this.lastId;
      worker.postMessage({ id, method, args } satisfies ThreadRequest);
      if (!this.waiting.size) worker.ref();
      this.waiting.set(id, { resolve, reject });
    });
  }

  stop(cause: unknown = new Error(`The ${this.name} thread was stopped.`)): void {
    if (!this.worker) return;
    void this.worker.terminate();
    this.worker = undefined;
    clearTimeout(this.idle);
    for (const { reject } of this.waiting.values()) reject(cause);
    this.waiting.clear();
    this.options.onEnd?.();
  }

  private start(): Worker {
    const worker = new Worker(programPath(this.name), {
      workerData: HAS_FEW_CORES ? { lastCallAt } : {},
      // The process's own flags may load `tsx` or a tracer, which would double the thread's size.
      execArgv: [],
      env: {},
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
    });
    const end = (cause: unknown): unknown => worker === this.worker && this.stop(cause);
    worker.on('error', end).on('exit', () => end(new Error(`The ${this.name} thread ended.`)));
    worker.on('message', ({ id, result, error }: ThreadReply) => {
      const request = this.waiting.get(id);
      if (!request) return;
      this.waiting.delete(id);
      if (!this.waiting.size) worker.unref();
      this.idle?.refresh();
      if (error) request.reject(error);
      else request.resolve(result as never);
    });
    const { idleMs, onIdle } = this.options;
    this.idle = setTimeout(() => this.waiting.size || onIdle?.() === false || this.stop(), idleMs).unref();
    this.worker = worker;
    return worker;
  }
}
