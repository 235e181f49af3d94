import { CallTimer } from '@/lib/domain/call/call-timer';
import type { Cancellation } from '@/lib/domain/call/cancellation';
import { type McpClient, type Notice, type Progress, type Question, Unanswered } from '@/lib/domain/call/mcp-client';
import type { JsonObject } from '@/lib/util/json';

const MESSAGE_CHARS = 1000;

interface LiveCallParts {
  deadline: number;
  outerTimer?: CallTimer;
  cancellation?: Cancellation;
  client?: McpClient;
  /** Set for a nested call, whose numbers say nothing of the whole request. */
  nestedName?: string;
  /** Masks secrets in what the client is sent. */
  hide?<Value>(value: Value): Value;
  /** Runs around the wait for a person. It may throw `Unanswered`, so that the answers are not used. */
  whileAsking?<Answers>(answers: Promise<Answers>): Promise<Answers>;
}

/** Joins a running handler or upstream request to its caller: its time limit, cancelling, progress and questions. */
export class LiveCall {
  readonly timer: CallTimer;
  private stopWatching?: () => void;

  constructor(private readonly parts: LiveCallParts) {
    this.timer = new CallTimer(parts.deadline, parts.outerTimer);
  }

  get client(): McpClient | undefined {
    return this.parts.client;
  }

  get isCancelled(): boolean {
    return this.parts.cancellation?.hasHappened ?? false;
  }

  start(timeoutMs: number, onEnd: (cause: 'timeout' | 'cancelled') => void): void {
    this.timer.start(timeoutMs, () => onEnd('timeout'));
    this.stopWatching = this.parts.cancellation?.watch(() => onEnd('cancelled'));
  }

  /** As `start`, with a signal whose reason is the cause. */
  startWithSignal(timeoutMs: number): AbortSignal {
    const controller = new AbortController();
    this.start(timeoutMs, (cause) => controller.abort(cause));
    return controller.signal;
  }

  stop(): void {
    this.timer.stop();
    this.stopWatching?.();
  }

  /** The report comes from a handler or a server, so any field may be of the wrong type. */
  progress(report: { [Field in keyof Progress]?: unknown }): void {
    this.timer.extend();
    const { client, nestedName } = this.parts;
    if (!client) return;
    const [progress, total] = [report.progress, report.total].map((n) => (Number.isFinite(n) ? Number(n) : undefined));
    // Masked first, since the cut could halve a secret.
    const message = typeof report.message === 'string' ? this.hide(report.message).slice(0, MESSAGE_CHARS) : undefined;
    const count = [progress, total].filter((n) => n !== undefined).join('/');
    client.progress(nestedName ? { message: `${nestedName}: ${message ?? count}` } : { progress, total, message });
  }

  notify(notice: Notice): void {
    this.client?.notify(this.hide(notice));
  }

  failWith(error: Parameters<McpClient['failWith']>[0]): void {
    this.client?.failWith(this.hide(error));
  }

  async ask(questions: Record<string, Question>, withdrawn: AbortSignal): Promise<Record<string, JsonObject>> {
    const { client, whileAsking } = this.parts;
    if (!client) throw new Unanswered('Only an MCP client that waits for the call can answer a question.', -32601);
    const resume = this.timer.pause();
    try {
      const answers = client.ask(this.hide(questions), withdrawn);
      return await (whileAsking?.(answers) ?? answers);
    } finally {
      resume();
    }
  }

  private hide<Value>(value: Value): Value {
    return this.parts.hide?.(value) ?? value;
  }
}

/** For a request that no caller follows, such as a check of a handler's code. */
export const liveCallOf = (request: { live?: LiveCall; deadline?: number }): LiveCall =>
  request.live ?? new LiveCall({ deadline: request.deadline ?? Number.POSITIVE_INFINITY });
