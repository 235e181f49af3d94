import type { ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Definition } from '@/lib/domain/skill/definition';
import type { RunRequest, RunResult } from '@/lib/gateway/runtimes/handler-protocol';
import { type LiveCall, liveCallOf } from '@/lib/gateway/runtimes/live-call';
import { failedResult } from '@/lib/gateway/runtimes/run-results';
import { killOwned } from '@/lib/platform/processes';
import { sandboxedPid, spawnIn } from '@/lib/platform/sandbox';
import { groupBy } from '@/lib/util/collections';
import { messageOf } from '@/lib/util/errors';
import { stringifyAround } from '@/lib/util/large-json';
import { GARBLED, idOfLargeResult, parseLargeResult, ReadPause } from './large-results';
import type { LaunchSpec } from './launch';
import {
  CHANNEL_FD,
  Channel,
  type FromRunner,
  type HandlerFault,
  LARGE_LINE_CHARS,
  LIMITS,
  type ToRunner,
} from './protocol';
import { addPrinted, explainNoNetwork, finishPrinted, returnedResult } from './results';
import { GRACE_MS, onEnded, onOutput } from './runner-process';

const START_MS = 30_000;

export interface RunnerJob {
  request: RunRequest;
  resolve(result: RunResult): void;
}

export const callerOf = ({ request }: RunnerJob): string => request.caller ?? '';

interface PendingCall extends RunnerJob {
  startedAt: number;
  live: LiveCall;
  printed: string;
  /** A skill that it called has failed, so a network error may come from that skill. */
  hasFailedDependency?: boolean;
}

interface RunnerEvents {
  /** It became ready, ended a call or stopped. */
  changed(): void;
  failedToStart(result: RunResult): void;
}

/** One child process that runs the calls of one version. */
export class Runner {
  /** A `retired` runner takes no more calls, and stops when those it has are over. */
  state: 'starting' | 'ready' | 'retired' | 'stopped' = 'starting';
  lastUsed = performance.now();
  /** When it had loaded its handler. */
  readyAt = 0;
  /** Who has used it lately, and when. */
  readonly callers = new Map<string, number>();
  /** The caller whose large values it is working on. Other callers' calls would wait behind them. */
  heavyCaller?: string;
  readonly exited: Promise<void>;
  private readonly child: ChildProcess;
  private readonly channel: Channel;
  private readonly readPause: ReadPause;
  private readonly calls = new Map<number, PendingCall>();
  private programPid?: number;
  private lastId = 0;
  private stopTimer?: NodeJS.Timeout;
  private printedOnStart = '';
  private heapRanOut = false;

  constructor(
    private readonly definition: Definition,
    private readonly launch: LaunchSpec,
    private readonly events: RunnerEvents,
  ) {
    const { command, args, env, sandbox, load } = launch;
    const child = spawnIn(sandbox, command, args, { cwd: load.root, env, stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });
    this.child = child;
    this.exited = new Promise((resolve) =>
      onEnded(child, Boolean(sandbox), (how) => {
        this.stop(this.heapRanOut ? this.memoryFault() : { kind: 'crashed', message: `The skill's process ${how}.` });
        for (const stream of child.stdio) stream?.destroy();
        resolve();
      }),
    );
    onOutput(child, (text, inFlood) => this.printedRaw(text, inFlood));
    const socket = child.stdio[CHANNEL_FD] as Socket;
    this.readPause = new ReadPause(socket);
    this.channel = new Channel(socket, {
      // Waits one turn of the event loop, so that stdout and stderr written before these lines are read first.
      onLines: (lines) => setImmediate(() => this.receive(lines)),
      onLargeLine: (head) => this.expectLargeResult(idOfLargeResult(head)),
    });
    this.send(load);
    const tooSlow = `The handler was not imported within ${START_MS / 1000} s.`;
    this.stopTimer = setTimeout(() => this.stop({ kind: 'load_failed', message: tooSlow }), START_MS);
  }

  get pid(): number | undefined {
    this.programPid ??= this.launch.sandbox ? sandboxedPid(this.child) : this.child.pid;
    return this.programPid;
  }

  get load(): number {
    return this.calls.size;
  }

  /** When its oldest unfinished work began; `Infinity` if it has none. */
  get busySince(): number {
    return this.state === 'starting' ? this.lastUsed : (this.calls.values().next().value?.startedAt ?? Infinity);
  }

  run(job: RunnerJob): void {
    const { request, resolve } = job;
    const id = ++this.lastId;
    const { mode, input, traceId, user = null, idempotencyKey, shared } = request;
    if (mode === 'import') {
      resolve(returnedResult(null, [], finishPrinted(this.printedOnStart)));
      return;
    }
    try {
      const chars = this.send({
        type: 'call',
        id,
        mode,
        input,
        trace_id: traceId,
        user,
        idempotency_key: idempotencyKey,
        shared,
      });
      if (chars > LARGE_LINE_CHARS) this.heavyCaller = callerOf(job);
    } catch (error) {
      resolve(failedResult({ kind: 'refused', message: `The input is not JSON: ${messageOf(error)}` }, false));
      return;
    }
    const startedAt = performance.now();
    const live = liveCallOf(request);
    live.start(this.definition.timeout_ms, (cause) => this.abort(id, cause));
    this.readPause.include(live.timer);
    this.callers.set(callerOf(job), startedAt);
    this.calls.set(id, { request, resolve, startedAt, live, printed: this.printedOnStart });
    this.printedOnStart = '';
    this.lastUsed = startedAt;
  }

  /** A caller whose call still runs is not forgotten. */
  forgetCallersBefore(time: number): void {
    if (this.state === 'starting') return;
    const running = new Set([...this.calls.values()].map(callerOf));
    for (const [caller, at] of this.callers) if (at < time && !running.has(caller)) this.callers.delete(caller);
  }

  checkMemory(residentBytes: number): void {
    if (residentBytes > this.launch.load.memory_bytes) this.stop(this.memoryFault());
  }

  retire(): void {
    if (this.state === 'ready') this.state = 'retired';
    this.stopIfDrained();
  }

  /** Kills the process. The calls that it still has end with this fault. */
  stop(fault: HandlerFault = { kind: 'crashed', message: 'The runner was stopped.' }): void {
    if (this.state === 'stopped') return;
    const wasStarting = this.state === 'starting';
    this.state = 'stopped';
    clearTimeout(this.stopTimer);
    killOwned(this.child);
    const blamed = this.heavyCaller ?? this.busiestCaller();
    for (const [id, call] of this.calls)
      this.fail(id, callerOf(call) === blamed ? fault : { ...fault, isBystander: true });
    if (wasStarting) {
      const kind = fault.kind === 'memory' ? 'memory' : 'load_failed';
      this.events.failedToStart(
        this.explained(failedResult({ ...fault, kind }, false, finishPrinted(this.printedOnStart))),
      );
    }
    this.events.changed();
  }

  private callsOf(caller: string): PendingCall[] {
    return [...this.calls.values()].filter((call) => callerOf(call) === caller);
  }

  private busiestCaller(): string | undefined {
    return [...groupBy(this.calls.values(), callerOf)].sort(([, a], [, b]) => b.length - a.length)[0]?.[0];
  }

  private stopIfDrained(): void {
    if (this.state === 'retired' && this.calls.size === 0) this.stopTimer ??= setTimeout(() => this.stop(), GRACE_MS);
  }

  private explained(result: RunResult): RunResult {
    const { sandbox } = this.launch;
    return sandbox && !sandbox.network ? explainNoNetwork(result) : result;
  }

  private memoryFault(): HandlerFault {
    return { kind: 'memory', message: `The skill used more than its ${this.definition.memory_mb} MB of memory.` };
  }

  /** Gives the length of the line. */
  private send(message: ToRunner): number {
    const line = stringifyAround(message, 'input');
    this.channel.send(line);
    return line.length;
  }

  private expectLargeResult(id = 0): void {
    const call = this.calls.get(id);
    if (!call) return;
    this.heavyCaller = callerOf(call);
    // The caller's other calls have waited in the runner for this one.
    for (const { live } of this.callsOf(this.heavyCaller)) live.timer.extend();
    const room = call.request.holdResult?.(LIMITS.result_bytes);
    const timers = [...this.calls.values()].map(({ live }) => live.timer);
    if (room) void this.readPause.until(room, timers);
  }

  private receive(lines: string[]): void {
    if (this.state === 'stopped') return;
    try {
      for (const line of lines) {
        const id = idOfLargeResult(line);
        if (id) this.end(id, (printed, caller) => parseLargeResult(caller, line, printed));
        else this.handle(JSON.parse(line));
      }
    } catch {
      this.stop(GARBLED);
    }
    this.stopIfDrained();
    this.events.changed();
  }

  private handle(message: FromRunner): void {
    if (message.type === 'ready') {
      if (this.state !== 'starting') return;
      clearTimeout(this.stopTimer);
      this.stopTimer = undefined;
      this.state = 'ready';
      this.readyAt = performance.now();
    } else if (message.type === 'broken') {
      if (message.id === undefined) this.stop(message.fault);
      else this.fail(message.id, message.fault);
      this.retire();
    } else if (message.type === 'ask') {
      void this.answer(message);
    } else {
      const call = this.calls.get(message.id);
      if (!call) return;
      if (message.type === 'print') call.printed = addPrinted(call.printed, message.text);
      else if (message.type === 'progress') call.live.progress(message);
      else if (message.type === 'share') Object.assign(call.request.shared, message.shared);
      else if (message.type === 'failed') this.fail(message.id, message.fault);
      else this.end(message.id, (printed) => returnedResult(message.data, message.warnings, printed));
    }
  }

  private async answer({ id, ask, skill, input }: Extract<FromRunner, { type: 'ask' }>): Promise<void> {
    const call = this.calls.get(id);
    const message = `${skill} was not called, because the call that asked for it is over.`;
    const result = call
      ? await call.request.call(skill, input, call.live.timer.endsAt)
      : { ok: false as const, error: { code: 'EXTERNAL_TIMEOUT', message, retryable: false, hint: null } };
    if (call && !result.ok) call.hasFailedDependency = true;
    this.send({ type: 'answer', ask, result, shared: call?.request.shared ?? {} });
  }

  /** Raw stdout and stderr do not say which call wrote them, so they are kept only while a single call is running. */
  private printedRaw(text: string, inFlood: boolean): void {
    if (text.includes('JavaScript heap out of memory')) this.heapRanOut = true;
    if (this.state === 'starting') this.printedOnStart = addPrinted(this.printedOnStart, text);
    if (this.state === 'ready' && this.calls.size === 1 && !inFlood)
      for (const call of this.calls.values()) call.printed = addPrinted(call.printed, text);
  }

  /** A cancelled handler is only told. It keeps its place until it ends, or until its time runs out. */
  private abort(id: number, cause: 'timeout' | 'cancelled'): void {
    this.send({ type: 'abort', id, cause });
    if (cause === 'cancelled') return;
    const allowed = this.calls.get(id)?.live.timer.limitMs;
    this.fail(id, { kind: 'timeout', message: `The skill did not answer within ${allowed} ms.` });
    this.retire();
    this.events.changed();
  }

  private fail(id: number, fault: HandlerFault): void {
    this.end(id, (printed) => failedResult(fault, true, printed));
  }

  private end(id: number, resultWith: (printed: string, caller: string) => RunResult | Promise<RunResult>): void {
    const call = this.calls.get(id);
    if (!call) return;
    call.live.stop();
    this.calls.delete(id);
    this.lastUsed = performance.now();
    this.callers.set(callerOf(call), this.lastUsed);
    if (this.heavyCaller !== undefined && !this.callsOf(this.heavyCaller).length) this.heavyCaller = undefined;
    const { resolve, hasFailedDependency } = call;
    const deliver = (result: RunResult) => resolve(hasFailedDependency ? result : this.explained(result));
    const result = resultWith(finishPrinted(call.printed), callerOf(call));
    if (result instanceof Promise) void result.then(deliver);
    else deliver(result);
    // A busy Map's discarded tables still point here until a full collection, and would keep the whole request alive.
    Object.assign(call, { request: null, resolve: null, live: null });
  }
}
