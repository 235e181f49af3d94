import { AsyncLocalStorage } from 'node:async_hooks';
import { format } from 'node:util';
import { encode, snapshot } from '@/clients/typescript/src/json/encode';
import type { ChildResult } from '@/lib/gateway/runtimes/handler-protocol';
import type { JsonObject } from '@/lib/util/json';
import type { CallMessage, Channel, LoadMessage } from '../protocol';

export const currentCall = new AsyncLocalStorage<RunningCall>();

/** What `ctx.call` throws: the error of the other skill's envelope. */
export class SkillCallError extends Error {
  reason?: string;
}

type OnAnswer = (result: ChildResult, shared: JsonObject) => void;
const asked = new Map<number, OnAnswer>();
let lastAsk = 0;

export function deliverAnswer(ask: number, result: ChildResult, shared: JsonObject): void {
  asked.get(ask)?.(result, shared);
  asked.delete(ask);
}

/** The `ctx` of a handler. Its functions are bound, so that it can be destructured. */
class HandlerContext {
  readonly traceId: string;
  readonly user: string | null;
  readonly idempotencyKey: string | null;
  readonly shared: JsonObject;
  readonly #call: RunningCall;

  constructor(
    call: RunningCall,
    readonly dataDir: string,
  ) {
    this.#call = call;
    this.traceId = call.message.trace_id;
    this.user = call.message.user;
    this.idempotencyKey = call.message.idempotency_key;
    this.shared = call.message.shared;
  }

  readonly call = (skill: string, input: unknown = {}) => this.#call.ask(skill, input);
  readonly log = (...values: unknown[]) => this.#call.print(`${format(...values)}\n`);
  readonly progress = (done: number, total?: number, message?: string) => this.#call.progress(done, total, message);

  get signal(): AbortSignal {
    return this.#call.controller.signal;
  }
}

/** One call in progress. */
export class RunningCall {
  readonly ctx: HandlerContext;
  private printed = 0;
  private burst = { began: 0, reports: 0 };
  private lazyController?: AbortController;

  constructor(
    readonly message: CallMessage,
    private readonly channel: Channel,
    private readonly setup: LoadMessage,
  ) {
    this.ctx = new HandlerContext(this, setup.data_dir);
  }

  get controller(): AbortController {
    this.lazyController ??= new AbortController();
    return this.lazyController;
  }

  abort(cause: 'timeout' | 'cancelled'): void {
    this.controller.abort(
      cause === 'timeout'
        ? new DOMException('The call ran out of time.', 'TimeoutError')
        : new DOMException('The caller cancelled the call.', 'AbortError'),
    );
  }

  progress(done: number, total?: number, text?: string): void {
    if (!Number.isFinite(done) || !Number.isFinite(total ?? 0))
      throw new TypeError('ctx.progress takes a number, and then an optional total and message.');
    const { limits } = this.setup;
    const now = performance.now();
    // A steady flood still gets a report through in each tenth of a second, so that it extends a short timeout too.
    if (now - this.burst.began >= 100) this.burst = { began: now, reports: 0 };
    if (++this.burst.reports > limits.progress_per_second / 10) return;
    const message = text == null ? undefined : String(text).slice(0, limits.printed_chars);
    this.channel.send(JSON.stringify({ type: 'progress', id: this.message.id, progress: done, total, message }));
    // The handler may not give the event loop a turn.
    this.channel.flush();
  }

  print(text: string): void {
    // One character over the limit tells the pool that there was more.
    const kept = text.slice(0, this.setup.limits.printed_chars + 1 - this.printed);
    if (kept === '') return;
    this.printed += kept.length;
    this.channel.send(JSON.stringify({ type: 'print', id: this.message.id, text: kept }));
    // The next statement may be an endless loop.
    this.channel.flush();
  }

  /** Hands `ctx.shared` to the pool, for the skills that run after this point. Gives the warnings. */
  share(): string[] {
    if (Object.keys(this.ctx.shared).length === 0) return [];
    const { json, warnings } = snapshot(this.ctx.shared, 'ctx.shared', this.setup.limits);
    this.channel.send(`{"type":"share","id":${this.message.id},"shared":${json}}`);
    return warnings;
  }

  async ask(skill: string, input: unknown): Promise<unknown> {
    this.share();
    const { json } = await encode(input, 'input', this.setup.limits);
    const ask = ++lastAsk;
    this.channel.send(
      `{"type":"ask","id":${this.message.id},"ask":${ask},"skill":${JSON.stringify(String(skill))},"input":${json}}`,
    );
    const result = await new Promise<ChildResult>((resolve) => {
      asked.set(ask, (answer, shared) => {
        Object.assign(this.ctx.shared, shared);
        resolve(answer);
      });
    });
    if (result.ok) return result.data;
    throw Object.assign(new SkillCallError(result.error.message), result.error);
  }
}
