import { randomUUID } from 'node:crypto';
import { Functions, warn } from './functions.js';
import { loggedInput, loggedValue } from './payloads.js';
import { type Conversation, type FunctionOptions, SkillOpsError } from './types.js';

export type Send = <Answer>(method: string, path: string, body?: string, timeoutMs?: number) => Promise<Answer>;

const SYNC_MS = 1000;
const TIMEOUT_MS = 5000;
const FIRST_LOAD_MS = 1000;
const ROWS_PER_REQUEST = 100;
const MAX_QUEUED = 10_000;

export const newTraceId = (): string => randomUUID().replaceAll('-', '');

interface OtelApi {
  context?: { active(): { getValue(key: symbol): { spanContext(): { traceId: string } } | undefined } };
}

/** Reads the globals of OpenTelemetry's API, which are the same in all its copies, so that it need not be installed. */
function activeOtelTraceId(): string | undefined {
  const api: OtelApi | undefined = Reflect.get(globalThis, Symbol.for('opentelemetry.js.api.1'));
  const id = api?.context?.active().getValue(Symbol.for('OpenTelemetry Context Key SPAN'))?.spanContext().traceId;
  return id && /[^0]/.test(id) ? id : undefined;
}

/** A call that has begun. Either method logs it. */
interface OpenCall {
  succeed(result: unknown): void;
  fail(code?: string): void;
}

/** Reads switches and texts, and sends proposals and logs, in the background. In an outage it keeps what it last read. */
export class Reporter {
  readonly functions = new Functions();
  disabled = new Set<string>();
  /** Rows that SkillOps rejected, or that did not fit in the queue while it was unreachable. */
  dropped = 0;
  private readonly queue: string[] = [];
  private running: Promise<void> | undefined;
  private readonly timer = setInterval(() => this.sync(), SYNC_MS).unref();
  private isAway = false;
  /** How many functions have been loaded, or have had their one wait. Functions are only ever added. */
  private settled = 0;
  private loading: Promise<unknown> | undefined;
  private reading: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly send: Send,
    readonly conversation: () => Conversation,
  ) {
    void this.sync();
  }

  offers(name: string): boolean {
    return !this.disabled.has(name) && this.functions.isOffered(name);
  }

  /** Waits briefly, and only once, for the texts of new functions, so that a short process shows them too. */
  async untilLoaded(): Promise<void> {
    const count = this.functions.names.size;
    if (this.settled < count && !this.isAway) {
      this.settled = count;
      this.loading = new Promise((resolve) => {
        const timer = setTimeout(resolve, FIRST_LOAD_MS);
        void this.read()
          .then(resolve)
          .finally(() => clearTimeout(timer));
      });
    }
    await this.loading;
  }

  /** Throws if the skill is switched off. */
  begin(skill: string, input: unknown, { payloads = true }: FunctionOptions): OpenCall {
    const call = this.open(skill, payloads ? loggedInput(input) : undefined, payloads);
    if (!this.disabled.has(skill)) return call;
    call.fail('SKILL_DISABLED');
    throw new SkillOpsError('SKILL_DISABLED', `${skill} is switched off. Do not make up its result.`);
  }

  async call<Result>(
    skill: string,
    input: unknown,
    options: FunctionOptions,
    run: () => Result,
  ): Promise<Awaited<Result>> {
    const call = this.begin(skill, input, options);
    try {
      const result = await run();
      call.succeed(result);
      return result;
    } catch (error) {
      call.fail();
      throw error;
    }
  }

  /** Logs a call that a framework refused for its arguments. A worse description causes more of them. */
  logInvalid(skill: string): void {
    this.open(skill, undefined, false).fail('INVALID_PARAMS');
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    await this.running;
    if (this.queue.length || (this.functions.unproposed.length && !this.isAway)) await this.sync();
  }

  private open(skill: string, input: unknown, payloads: boolean): OpenCall {
    const began = performance.now();
    const { headers, ...thread } = this.conversation();
    const shown = this.functions.logFields(skill, thread);
    const trace_id = activeOtelTraceId() ?? newTraceId();
    const row = { trace_id, ...thread, ...shown, id: randomUUID(), skill, started_at: new Date(), input };
    const add = (ending: object): void => {
      if (this.queue.length >= MAX_QUEUED) this.drop(1, `${MAX_QUEUED} calls are already waiting to be sent.`);
      else this.queue.push(JSON.stringify({ ...row, latency_ms: performance.now() - began, ...ending }));
    };
    return {
      succeed: (result) => add({ ok: true, output: payloads ? loggedValue(result) : undefined }),
      fail: (error_code = 'EXECUTION_FAILED') => add({ ok: false, error_code }),
    };
  }

  private readonly post = <Answer>(path: string, body: object): Promise<Answer> =>
    this.send('POST', path, JSON.stringify(body), TIMEOUT_MS);

  private sync(): Promise<void> {
    this.running ??= this.readAndSend()
      .catch(() => {})
      .finally(() => {
        this.running = undefined;
      });
    return this.running;
  }

  /** Gives the revision of the install. Reads run in turn, so that an older answer never replaces a newer one. */
  private read(): Promise<number | undefined> {
    const next = this.reading.then(async () => {
      const answer = await this.send<{ disabled: string[]; revision?: number }>(
        'GET',
        '/switches',
        undefined,
        TIMEOUT_MS,
      ).catch(() => null);
      this.isAway = !Array.isArray(answer?.disabled);
      if (!answer || this.isAway) return undefined;
      this.disabled = new Set(answer.disabled);
      const count = this.functions.names.size;
      // A server from before functions were proposed gives no revision.
      if (answer.revision !== undefined) await this.functions.load(this.post, answer.revision).catch(() => {});
      this.settled = Math.max(this.settled, count);
      return answer.revision;
    });
    this.reading = next;
    return next;
  }

  private async readAndSend(): Promise<void> {
    // A team's key may log only its team's skills, so a new function is proposed before its calls are sent.
    if ((await this.read()) !== undefined) await this.functions.propose(this.post).catch(() => {});
    if (this.isAway) return;
    for (let left = this.queue.length; left > 0; left -= ROWS_PER_REQUEST) {
      const rows = this.queue.slice(0, ROWS_PER_REQUEST);
      await this.sendRows(rows);
      this.queue.splice(0, rows.length);
    }
  }

  /** Each row has an id, so sending it again after a lost answer logs it once. */
  private async sendRows(rows: string[]): Promise<void> {
    const body = `{"executions":[${rows}]}`;
    try {
      const { rejected } = await this.send<{ rejected?: { message: string }[] }>(
        'POST',
        '/executions',
        body,
        TIMEOUT_MS,
      );
      if (rejected?.[0]) this.drop(rejected.length, rejected[0].message);
    } catch (error) {
      if (!(error instanceof SkillOpsError && [400, 413].includes(error.status))) throw error;
      this.drop(rows.length, error.message);
    }
  }

  /** It warns only the first time, because the same cause tends to return with every call. */
  private drop(count: number, reason: string): void {
    if (!this.dropped) warn(`A call was not logged: ${reason}`);
    this.dropped += count;
  }
}
