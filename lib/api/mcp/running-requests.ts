import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  CLIENT_CAPABILITIES_META_KEY,
  type InputRequests,
  type InputRequiredResult,
  inputRequired,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
  type ServerNotification,
} from '@modelcontextprotocol/server';
import { LRUCache } from 'lru-cache';
import type { Actor } from '@/lib/domain/access/actor';
import type { Caller } from '@/lib/domain/call/context';
import { readCapabilities, Unanswered } from '@/lib/domain/call/mcp-client';
import { succeeds } from '@/lib/util/async';
import { isObject, type JsonObject } from '@/lib/util/json';
import type { ExchangeContext } from './exchange-context';
import { MAX_WAIT_MS, type OpenQuestion, RunningRequest } from './running-request';

const MAX_WAITING = 2048;
const MAX_WAITING_PER_CALLER = 256;
/** A request that ends between two rounds keeps its result this long. */
const KEEP_RESULT_MS = 60_000;
const RIGHTS_CHANGED = "The caller's rights changed while the question was open.";
const BAD_STATE =
  'This requestState has expired, was used before, or belongs to another request or another replica. Send the request again without it.';

type Incoming = { method: string; params: { _meta?: unknown } };
type SdkRequest = ServerContext['mcpReq'];
/** The parts of the SDK's request context that are used. A plain call has only the first three. */
export type McpRequest = Pick<SdkRequest, 'id' | '_meta' | 'envelope'> &
  Partial<Pick<SdkRequest, 'notify' | 'requestState' | 'inputResponses'>>;
/** The part of a `Caller` that joins a call to its client. */
export type ClientLink = Required<Pick<Caller, 'signal' | 'client'>>;

/** A request of 2026-07-28, which may outlive its exchange. */
interface Rounds {
  request: RunningRequest;
  result: Promise<unknown>;
  /** Only the same caller, with the same rights and the same request, may go on with it. */
  identity: () => unknown;
  /** Ends the current exchange with the open questions. */
  interrupt?(): void;
  expiry?: NodeJS.Timeout;
}

function identityOf({ actor, headers }: ExchangeContext, { method, params: { _meta, ...params } }: Incoming): unknown {
  const { subject, user } = Object(_meta);
  return [actor, headers.subject, headers.user, subject, user, method, params];
}

/** This server's requests that can still be cancelled, or that wait for a client's answers. */
export class RunningRequests {
  /** By session, for legacy clients. */
  readonly logLevels = new LRUCache<string, string>({ max: 20_000 });
  /** By session and request id. */
  private readonly cancellable = new Map<string, { cancel?(): void }>();
  /** By the id of the request that was sent to a legacy client. */
  private readonly sent = new Map<unknown, OpenQuestion & { context: ExchangeContext }>();
  /** By `requestState`. */
  private readonly betweenRounds = new Map<string, Rounds>();
  /** One entry for each wait, with its caller. */
  private readonly waits = new Set<{ request: RunningRequest; actor: Actor }>();
  private isStopping = false;

  /** `isValid` says whether a key or grant still has the rights with which its request began. */
  constructor(private readonly isValid: (actor: Actor) => boolean) {}

  /** Runs a request whose work may report progress, ask the client, or be cancelled. */
  serve<Result>(
    context: ExchangeContext,
    incoming: Incoming,
    { mcpReq }: { mcpReq: McpRequest },
    work: (link: ClientLink) => Promise<Result>,
  ): Promise<Result | InputRequiredResult> {
    return context.isLegacy
      ? this.serveLegacy(context, mcpReq, work)
      : (this.serveRound(context, incoming, mcpReq, work) as Promise<Result>);
  }

  /** Acts on a legacy client's message, if it is an answer or a cancellation. */
  receive(context: ExchangeContext, message: unknown): void {
    if (!isObject(message) || !context.session) return;
    if (message.method === 'notifications/cancelled')
      this.cancellable
        .get(`${context.session.subject} ${JSON.stringify(Object(message.params).requestId)}`)
        ?.cancel?.();
    const asked = message.method === undefined ? this.sent.get(message.id) : undefined;
    if (!asked || asked.context.session?.subject !== context.session.subject) return;
    this.sent.delete(message.id);
    const { code, message: why } = Object(message.error);
    if (!isDeepStrictEqual(asked.context.actor, context.actor)) asked.settle(new Unanswered(RIGHTS_CHANGED));
    else if (!message.error) asked.settle(message.result);
    else asked.settle(new Unanswered(`The client refused: ${why}`.slice(0, 1000), Number.isInteger(code) ? code : -1));
  }

  /** After any change: ends the questions whose answers would be refused. */
  dropInvalidQuestions(): void {
    for (const { request, actor } of this.waits) if (!this.isValid(actor)) request.dropQuestions(RIGHTS_CHANGED);
  }

  /** A server that is stopping takes no more requests, so no answer can reach it. */
  stop(): void {
    this.isStopping = true;
    for (const { request } of this.waits) request.dropQuestions('The server is stopping.');
  }

  private async serveLegacy<Result>(
    context: ExchangeContext,
    { id, _meta }: McpRequest,
    work: (link: ClientLink) => Promise<Result>,
  ): Promise<Result> {
    const { session, outgoing, legacyResponse } = context;
    const request = new RunningRequest(true, (_, questions) => {
      const endWait = this.beginWait(request, context);
      const ids = [...questions.values()].map((open) => {
        const id = randomUUID();
        this.sent.set(id, { ...open, context });
        legacyResponse?.send({ id, ...open.question });
        return id;
      });
      return () => {
        endWait();
        for (const requestId of ids)
          if (this.sent.delete(requestId))
            legacyResponse?.send({ method: 'notifications/cancelled', params: { requestId } });
      };
    });
    request.attach({
      outgoing,
      capabilities: session?.capabilities ?? [],
      logLevel: session ? this.logLevels.get(session.subject) : undefined,
      progressToken: _meta?.progressToken,
      send: (notice) => legacyResponse?.send(notice),
    });
    // Without a session, the ids of two clients that share a key could not be told apart.
    const key = session && `${session.subject} ${JSON.stringify(id)}`;
    const entry: { cancel?(): void } = {
      cancel() {
        request.cancel();
        legacyResponse?.withhold();
      },
    };
    if (key) this.cancellable.set(key, entry);
    try {
      return await resultOf(request, work);
    } finally {
      request.detach();
      if (key && this.cancellable.get(key) === entry) this.cancellable.delete(key);
      // V8 keeps a Map's old tables until a full garbage collection, and this function would keep the request with them.
      entry.cancel = undefined;
    }
  }

  private async serveRound(
    context: ExchangeContext,
    incoming: Incoming,
    mcpReq: McpRequest,
    work: (link: ClientLink) => Promise<unknown>,
  ): Promise<unknown> {
    const envelope: JsonObject = mcpReq.envelope ?? {};
    const exchange = {
      outgoing: context.outgoing,
      capabilities: readCapabilities(envelope[CLIENT_CAPABILITIES_META_KEY]),
      logLevel: envelope[LOG_LEVEL_META_KEY] as string | undefined,
      progressToken: mcpReq._meta?.progressToken,
      send: (notice: object) => mcpReq.notify && void succeeds(mcpReq.notify(notice as ServerNotification)),
    };
    const state = mcpReq.requestState?.<string>();
    const answers = new Map(Object.entries(mcpReq.inputResponses ?? {}));
    let rounds: Rounds;
    if (state === undefined) {
      const request = new RunningRequest(false, () => {
        const endWait = this.beginWait(request, context);
        // A client may send its answers before it is asked.
        answerFrom(answers, request);
        if (request.questions.size) queueMicrotask(() => rounds.interrupt?.());
        return endWait;
      });
      request.attach(exchange);
      rounds = { request, result: resultOf(request, work), identity: () => identityOf(context, incoming) };
    } else {
      rounds = this.resume(state, identityOf(context, incoming));
      rounds.request.attach(exchange);
      answerFrom(answers, rounds.request);
    }
    try {
      return await new Promise((resolve, reject) => {
        rounds.result.then(resolve, reject);
        rounds.interrupt = () => {
          if (rounds.request.questions.size) resolve(this.suspend(rounds));
        };
        if (state !== undefined) rounds.interrupt();
      });
    } finally {
      rounds.interrupt = undefined;
      rounds.request.detach();
    }
  }

  private suspend(rounds: Rounds): InputRequiredResult {
    const requestState = randomUUID();
    const forgetIn = (ms: number): void => {
      if (!this.betweenRounds.has(requestState)) return;
      clearTimeout(rounds.expiry);
      rounds.expiry = setTimeout(() => this.betweenRounds.delete(requestState), ms).unref();
    };
    rounds.interrupt = undefined;
    this.betweenRounds.set(requestState, rounds);
    forgetIn(MAX_WAIT_MS + KEEP_RESULT_MS);
    void succeeds(rounds.result).then(() => forgetIn(KEEP_RESULT_MS));
    const questions = [...rounds.request.questions].map(([key, { question }]) => [key, question]);
    return inputRequired({ inputRequests: Object.fromEntries(questions) as InputRequests, requestState });
  }

  private resume(state: string, identity: unknown): Rounds {
    const rounds = this.betweenRounds.get(state);
    if (!rounds || !isDeepStrictEqual(rounds.identity(), identity))
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, BAD_STATE, { reason: 'invalid_request_state' });
    this.betweenRounds.delete(state);
    clearTimeout(rounds.expiry);
    return rounds;
  }

  /** Gives the function that ends the wait. */
  private beginWait(request: RunningRequest, { actor }: ExchangeContext): () => void {
    if (this.isStopping) throw new Unanswered('The server is stopping.');
    if (!this.isValid(actor)) throw new Unanswered(RIGHTS_CHANGED);
    const ofCaller = [...this.waits].filter((wait) => wait.actor.id === actor.id).length;
    if (this.waits.size >= MAX_WAITING || ofCaller >= MAX_WAITING_PER_CALLER)
      throw new Unanswered('Too many requests are waiting for answers.');
    const wait = { request, actor };
    this.waits.add(wait);
    return () => this.waits.delete(wait);
  }
}

/** Each answer is used once. */
function answerFrom(answers: Map<string, unknown>, { questions }: RunningRequest): void {
  for (const [key, { settle }] of [...questions]) {
    if (answers.has(key)) settle(answers.get(key));
    answers.delete(key);
  }
}

async function resultOf<Result>(request: RunningRequest, work: (link: ClientLink) => Promise<Result>): Promise<Result> {
  const ownError = (): Error | undefined =>
    request.error && new ProtocolError(request.error.code, request.error.message, request.error.data);
  let result: Result;
  try {
    result = await work({ signal: request.signal, client: () => request });
  } catch (error) {
    throw ownError() ?? error;
  } finally {
    request.end();
  }
  if (request.error && Object(result).isError) throw ownError();
  return result;
}
