import { setTimeout as sleep } from 'node:timers/promises';
import {
  CLIENT_CAPABILITIES_META_KEY,
  type Client,
  isInputRequiredResult,
  type JSONRPCMessage,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  type RequestId,
  type RequestOptions,
} from '@modelcontextprotocol/client';
import type { Masker } from '@/lib/domain/call/mask';
import { capabilityFor, declareCapabilities, type Question, Unanswered } from '@/lib/domain/call/mcp-client';
import type { SessionOwner } from '@/lib/domain/call/session-owner';
import { succeeds } from '@/lib/util/async';
import { combine } from '@/lib/util/collections';
import { messageOf } from '@/lib/util/errors';
import { isObject, type JsonObject } from '@/lib/util/json';
import type { LiveCall } from '../live-call';
import { UnreadableAnswer } from './limits';

const MAX_ROUNDS = 100;
/** Before a round in which the server asked nothing, and only wants to be called again. */
const EMPTY_ROUND_MS = 250;
/** The call's own timer ends a request, so the SDK's must not. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;
const NOTICES = ['notifications/message', 'notifications/elicitation/complete'];
const NOBODY_TO_ASK =
  'SkillOps cannot tell which caller this request is for. Give each subject a session of its own, and name the subject in each call.';

/** A request that is relayed for a caller. `signal` ends it. */
interface RelayedRequest {
  live: LiveCall;
  signal: AbortSignal;
  /** It knows the server's own secrets. */
  masker(): Masker;
  headers?: Record<string, string>;
}

interface PendingRelay extends RelayedRequest {
  unanswered?: Unanswered;
}

type WithMeta = { _meta?: object };
/** For a request that goes on as a task. */
export interface TaskChannel {
  ask(questions: Record<string, Question>): Promise<Record<string, JsonObject>>;
  /** It counts as progress. */
  report(status?: string | null): void;
}
type Send<Sent, Result> = (params: Sent, options: RequestOptions, channel: TaskChannel) => Promise<Result>;

/** Passes what a server says during a request to the caller of that request, and to no other. */
export class Relay {
  /** By progress token. */
  private readonly running = new Map<unknown, PendingRelay>();
  /** A legacy server's questions that wait for their answers. */
  private readonly questions = new Map<RequestId, { request: PendingRelay; withdraw: AbortController }>();
  private lastToken = 0;
  private logLevel?: string;

  constructor(
    private readonly client: Client,
    /** Set if the link serves this owner alone. */
    private readonly owner: SessionOwner | undefined,
    private readonly passesRoots: boolean,
  ) {}

  /** Sends `tools/call`, `prompts/get` or `resources/read`, in as many rounds as it takes. It may throw `Unanswered`. */
  async request<Sent extends WithMeta, Result>(
    relayed: RelayedRequest,
    params: Sent,
    send: Send<Sent, Result>,
  ): Promise<Result> {
    const request: PendingRelay = relayed;
    const progressToken = ++this.lastToken;
    const isModern = this.client.getProtocolEra() === 'modern';
    const _meta = Object.assign({}, params._meta, { progressToken }, isModern && this.envelopeOf(request));
    this.running.set(progressToken, request);
    try {
      if (!isModern && this.owner && request.live.client?.logLevel) await this.setLogLevel(request);
      const result = await this.inRounds(request, combine(params, { _meta }), send);
      const { isError, content } = Object(result);
      if (request.unanswered && isError) throw new ProtocolError(0, content?.[0]?.text ?? '');
      return result;
    } catch (error) {
      // The caller's deadline can pass while a person is asked.
      if (request.signal.aborted && [...this.questions.values()].some((question) => question.request === request))
        throw new Unanswered('The call ended before an answer came.');
      if (!request.unanswered || !(error instanceof ProtocolError)) throw error;
      throw new Unanswered(`${request.unanswered.message} The server said: ${request.masker().text(error.message)}`);
    } finally {
      this.running.delete(progressToken);
      for (const question of this.questions.values()) if (question.request === request) question.withdraw.abort();
    }
  }

  /** Whether the request with this progress token needs to know which messages came on its own stream. */
  listensTo(token: unknown): boolean {
    const client = this.running.get(token)?.live.client;
    return Boolean(client?.logLevel || (client?.capabilities.length && this.client.getProtocolEra() !== 'modern'));
  }

  /** Returns true if it has dealt with the message. `token` is that of the request on whose stream it came. */
  take(message: JSONRPCMessage, token?: unknown): boolean {
    if (!('method' in message)) return false;
    const { method, params } = message as Question;
    if ('id' in message) {
      if (!capabilityFor({ method }) || this.client.getProtocolEra() === 'modern') return false;
      void this.answer(message.id, { method, params }, this.requestFor(token));
    } else if (method === 'notifications/progress') {
      const request = this.running.get(params?.progressToken);
      request?.live.progress({ ...params, message: request.masker().hide(params?.message) });
    } else if (method === 'notifications/cancelled') {
      this.questions.get(params?.requestId as RequestId)?.withdraw.abort();
    } else if (NOTICES.includes(method)) {
      const request = this.requestFor(token);
      request?.live.notify({ method, params: request.masker().hide(params) });
    } else return false;
    return true;
  }

  /**
   * A message that came on no request's stream does not say whom it is for. On a shared link it could be for anyone, even
   * for a call that has ended. Calls that name no subject may be different people's too.
   */
  private requestFor(token: unknown): PendingRelay | undefined {
    if (token !== undefined) return this.running.get(token);
    if (!this.owner || (this.running.size > 1 && !this.owner.subject)) return undefined;
    const requests = [...this.running.values()].filter(({ live }) => live.client);
    const asked = new Set([...this.questions.values()].map(({ request }) => request));
    return requests.findLast((request) => !asked.has(request)) ?? requests.at(-1) ?? this.running.values().next().value;
  }

  private envelopeOf({ live: { client } }: PendingRelay): JsonObject {
    const capabilities = client?.capabilities.filter((one) => one !== 'roots' || this.passesRoots) ?? [];
    return {
      [CLIENT_CAPABILITIES_META_KEY]: declareCapabilities(capabilities),
      [LOG_LEVEL_META_KEY]: client?.logLevel,
    };
  }

  private async setLogLevel({ live, signal }: PendingRelay): Promise<void> {
    const level = live.client?.logLevel;
    if (level === this.logLevel || !this.client.getServerCapabilities()?.logging) return;
    this.logLevel = level;
    await succeeds(this.client.setLoggingLevel(level as 'info', { signal }));
  }

  private async inRounds<Sent, Result>(request: PendingRelay, first: Sent, send: Send<Sent, Result>) {
    const { signal, headers } = request;
    const options = { signal, headers, timeout: NO_TIMEOUT_MS, allowInputRequired: true };
    const channel: TaskChannel = {
      ask: (questions) => this.ask(request, questions, signal),
      report: (status) => request.live.progress({ message: request.masker().hide(status) }),
    };
    let params = first;
    for (let count = 0; count < MAX_ROUNDS; count++) {
      let result: Result;
      try {
        result = await send(params, options, channel);
      } catch (error) {
        await this.recover(request, error);
        continue;
      }
      if (!isInputRequiredResult(result)) return result;
      const { inputRequests = {}, requestState } = result;
      const inputResponses = Object.keys(inputRequests).length
        ? await channel.ask(inputRequests as Record<string, Question>)
        : await sleep(EMPTY_ROUND_MS, undefined, { signal });
      params = { ...first, inputResponses, requestState };
    }
    throw new UnreadableAnswer(`The MCP server still asked for input after ${MAX_ROUNDS} rounds.`);
  }

  /** Handles the two errors with which a server asks for something of the client. Returns if the request can be sent again. */
  private async recover(request: PendingRelay, error: unknown): Promise<void> {
    if (!(error instanceof ProtocolError)) throw error;
    const { client } = request.live;
    const { code } = error;
    const needsUrl = code === ProtocolErrorCode.UrlElicitationRequired;
    if (!needsUrl && code !== ProtocolErrorCode.MissingRequiredClientCapability) throw error;
    const { message, data } = request.masker().hide({ message: error.message, data: error.data });
    const urls: unknown = Object(data).elicitations;
    if (needsUrl && client && !client.isLegacy && Array.isArray(urls) && urls.length) {
      const questions = urls.map((params, index) => [`url_${index}`, { method: 'elicitation/create', params }]);
      const answers = await this.ask(request, Object.fromEntries(questions), request.signal);
      if (Object.values(answers).every(({ action }) => action === 'accept')) return;
      throw new Unanswered('The user did not open the page that the MCP server asked for.');
    }
    // Each of the two errors exists in one era only.
    if (client?.isLegacy === needsUrl) request.live.failWith({ code, message, data });
    const pages = Array.isArray(urls) ? urls.map((one) => ` Open ${Object(one).url}`).join('') : '';
    throw new Unanswered(message + pages);
  }

  private async ask(request: PendingRelay, questions: Record<string, Question>, withdrawn: AbortSignal) {
    const needs = Object.values(questions).map((question) => isObject(question) && capabilityFor(question));
    if (!needs.every(Boolean)) throw new UnreadableAnswer('The MCP server asked for input of an unknown kind.');
    if (needs.includes('roots') && !this.passesRoots)
      throw new Unanswered("The client's roots are passed only to a server that has `pass_roots`.", -32601);
    return request.live.ask(request.masker().hide(questions), withdrawn);
  }

  private async answer(id: RequestId, question: Question, request?: PendingRelay): Promise<void> {
    const withdraw = new AbortController();
    let reply: object;
    try {
      if (!request || this.questions.has(id)) throw new Unanswered(NOBODY_TO_ASK, -32601);
      this.questions.set(id, { request, withdraw });
      const key = `question_${++this.lastToken}`;
      const answers = await this.ask(request, { [key]: question }, withdraw.signal).finally(() =>
        this.questions.delete(id),
      );
      reply = { result: answers[key] };
    } catch (error) {
      if (request && error instanceof Unanswered) request.unanswered = error;
      reply = { error: { code: error instanceof Unanswered ? error.code : -32603, message: messageOf(error) } };
    }
    await this.client.transport?.send({ jsonrpc: '2.0', id, ...reply } as JSONRPCMessage).catch(() => {});
  }
}
