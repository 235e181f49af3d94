import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { isSpecType, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { ASKED_TO_STOP } from '@/lib/domain/call/cancellation';
import {
  type Capability,
  capabilityFor,
  declareCapabilities,
  LOG_LEVELS,
  type McpClient,
  type Notice,
  type Progress,
  type Question,
  Unanswered,
} from '@/lib/domain/call/mcp-client';
import { secretMasker } from '@/lib/platform/secrets';
import type { JsonObject } from '@/lib/util/json';

/** How long one request may wait for answers, from its first question on. */
export const MAX_WAIT_MS = 600_000;
const MAX_QUESTIONS = 100;
const MAX_OPEN_QUESTIONS = 16;
const NOTICES_PER_SECOND = 50;
/** For all notices of a request, since a client that does not read leaves them in our memory. */
const MAX_NOTICE_CHARS = 4 * 2 ** 20;
/** Progress must rise, so a report that brings only a message adds this much. */
const SMALLEST_STEP = 0.001;
const CLIENT_LEFT = 'The client left before it answered.';

const IS_ANSWER: Record<string, (answer: unknown) => boolean> = {
  'elicitation/create': isSpecType.ElicitResult,
  'sampling/createMessage': isSpecType.CreateMessageResultWithTools,
  'roots/list': isSpecType.ListRootsResult,
};

/** One HTTP request of the client. In 2026-07-28, each round of questions ends one, and the answers come in the next. */
export interface Exchange {
  outgoing: ServerResponse;
  capabilities: readonly Capability[];
  logLevel?: string;
  progressToken?: unknown;
  send(notice: Notice): void;
}

export interface OpenQuestion {
  question: Question;
  settle(answer: unknown): void;
}

/** Takes new questions to the client. It may throw `Unanswered`. It gives the function to call when they are settled. */
type Deliver = (request: RunningRequest, questions: Map<string, OpenQuestion>) => () => void;

/** A client's `tools/call`, `prompts/get` or `resources/read`, from its first exchange until its result. */
export class RunningRequest implements McpClient {
  readonly questions = new Map<string, OpenQuestion>();
  /** What the client gets in place of a failure. */
  error?: Parameters<McpClient['failWith']>[0];
  capabilities: readonly Capability[] = [];
  logLevel?: string;
  private exchange?: Exchange;
  private controller?: AbortController;
  private stopWatching?: () => void;
  private last?: Progress;
  private second = { began: 0, notices: 0 };
  private noticeChars = 0;
  private asked = 0;
  private hasEnded = false;
  private waitsUntil?: number;

  constructor(
    readonly isLegacy: boolean,
    private readonly deliver: Deliver,
  ) {}

  /** Aborts when the client cancels or leaves. */
  readonly signal = (): AbortSignal => {
    if (!this.controller) {
      this.controller = new AbortController();
      this.watch();
    }
    return this.controller.signal;
  };

  attach(exchange: Exchange): void {
    this.exchange = exchange;
    this.capabilities = exchange.capabilities;
    this.logLevel = exchange.logLevel;
    if (this.controller) this.watch();
  }

  detach(): void {
    this.stopWatching?.();
    this.exchange = undefined;
  }

  cancel(reason = ASKED_TO_STOP): void {
    this.signal();
    this.controller?.abort(reason);
    this.dropQuestions(CLIENT_LEFT);
  }

  /** A flow can go on after its caller has had the answer, and then has nobody to ask. */
  end(): void {
    this.hasEnded = true;
    if (this.questions.size) this.dropQuestions(CLIENT_LEFT);
  }

  dropQuestions(why: string): void {
    for (const { settle } of [...this.questions.values()]) settle(new Unanswered(why));
  }

  failWith(error: RunningRequest['error']): void {
    this.error = error;
  }

  progress({ progress, total, message }: Partial<Progress>): void {
    const { last, exchange } = this;
    if (exchange?.progressToken === undefined) return;
    const hasRisen = progress !== undefined && (!last || progress > last.progress);
    if (!hasRisen && (message === undefined || message === last?.message)) return;
    const nudged = last ? Number((last.progress + SMALLEST_STEP).toFixed(6)) : 0;
    const next = hasRisen ? { progress, total, message } : { progress: nudged, total: last?.total, message };
    if (last && next.progress <= last.progress) return;
    this.last = next;
    this.send({ method: 'notifications/progress', params: { ...next, progressToken: exchange.progressToken } });
  }

  notify(notice: Notice): void {
    const isWanted =
      notice.method === 'notifications/message'
        ? this.logLevel && LOG_LEVELS.indexOf(String(notice.params?.level)) >= LOG_LEVELS.indexOf(this.logLevel)
        : this.isLegacy && this.capabilities.includes('elicitation.url');
    if (isWanted) this.send(secretMasker().hide(notice));
  }

  async ask(questions: Record<string, Question>, withdrawn: AbortSignal): Promise<Record<string, JsonObject>> {
    const entries = Object.entries(secretMasker().hide(questions));
    this.requireCapabilities(entries.map(([, question]) => question));
    this.asked += entries.length;
    if (this.asked > MAX_QUESTIONS || this.questions.size + entries.length > MAX_OPEN_QUESTIONS)
      throw new Unanswered(`A request may ask ${MAX_QUESTIONS} questions, and ${MAX_OPEN_QUESTIONS} at once.`);
    if (this.hasEnded || this.signal().aborted || withdrawn.aborted) throw new Unanswered(CLIENT_LEFT);

    this.waitsUntil ??= performance.now() + MAX_WAIT_MS;
    const opened = new Map<string, OpenQuestion>();
    const answers = entries.map(async ([key, question]) => [key, await this.open(key, question, opened)] as const);
    const drop = (why: string): void => {
      for (const { settle } of opened.values()) settle(new Unanswered(why));
    };
    const onWithdrawn = (): void => drop('The time for an answer ran out.');
    const tooLate = `No answer came in ${MAX_WAIT_MS / 60_000} minutes.`;
    const timer = setTimeout(drop, this.waitsUntil - performance.now(), tooLate);
    withdrawn.addEventListener('abort', onWithdrawn);
    const all = Promise.all(answers);
    let onSettled: (() => void) | undefined;
    try {
      onSettled = this.deliver(this, opened);
      return Object.fromEntries(await all);
    } finally {
      all.catch(() => {});
      clearTimeout(timer);
      withdrawn.removeEventListener('abort', onWithdrawn);
      onSettled?.();
      onWithdrawn();
    }
  }

  private open(wanted: string, question: Question, opened: Map<string, OpenQuestion>): Promise<JsonObject> {
    // Two nested calls can ask under the same key.
    const key = this.questions.has(wanted) ? randomUUID() : wanted;
    return new Promise((resolve, reject) => {
      const open: OpenQuestion = {
        question: this.inClientProtocol(question),
        settle: (answer) => {
          if (this.questions.get(key) === open) this.questions.delete(key);
          if (answer instanceof Unanswered) reject(answer);
          else if (IS_ANSWER[question.method]?.(answer)) resolve(answer as JsonObject);
          else
            reject(
              new Unanswered(
                `The client's answer to ${question.method} is not valid.`,
                ProtocolErrorCode.InvalidParams,
              ),
            );
        },
      };
      this.questions.set(key, open);
      opened.set(key, open);
    });
  }

  /** Only a legacy client gets an id with a URL to open. `task` is left out, because it names a task of SkillOps's own. */
  private inClientProtocol({ method, params: { elicitationId, task: _, ...params } = {} }: Question): Question {
    const needsId = this.isLegacy && params.mode === 'url';
    return { method, params: needsId ? { ...params, elicitationId: elicitationId ?? randomUUID() } : params };
  }

  private requireCapabilities(questions: Question[]): void {
    const missing = questions
      .flatMap((one) => capabilityFor(one) ?? [])
      .filter((one) => !this.capabilities.includes(one));
    if (!missing.length) return;
    const message = `The client has not declared the capability ${[...new Set(missing)].join(', ')}.`;
    const data = { requiredCapabilities: declareCapabilities(missing) };
    if (!this.isLegacy) this.failWith({ code: ProtocolErrorCode.MissingRequiredClientCapability, message, data });
    // A legacy server expects "invalid params" for a mode that is missing, and "method not found" for the whole kind.
    const hasKind = this.capabilities.some((one) => one.split('.')[0] === missing[0]?.split('.')[0]);
    throw new Unanswered(message, hasKind ? ProtocolErrorCode.InvalidParams : ProtocolErrorCode.MethodNotFound);
  }

  /** Notices beyond the limits are dropped. */
  private send(notice: Notice): void {
    const now = performance.now();
    if (now - this.second.began >= 1000) this.second = { began: now, notices: 0 };
    if (!this.exchange || ++this.second.notices > NOTICES_PER_SECOND) return;
    const chars = this.noticeChars + JSON.stringify(notice).length;
    if (chars > MAX_NOTICE_CHARS) return;
    this.noticeChars = chars;
    this.exchange.send(notice);
  }

  /** Closing the response is how a client of 2026-07-28 cancels. A legacy client has a notification for that. */
  private watch(): void {
    const outgoing = this.exchange?.outgoing;
    if (!outgoing) return;
    const onClose = (): void => this.cancel(this.isLegacy ? CLIENT_LEFT : ASKED_TO_STOP);
    if (outgoing.destroyed) onClose();
    else outgoing.once('close', onClose);
    this.stopWatching = () => outgoing.off('close', onClose);
  }
}
