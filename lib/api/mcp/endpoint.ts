import type { ServerResponse } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import {
  type AuthInfo,
  createMcpHandler,
  isLegacyRequest,
  type McpHttpHandler,
  SERVER_INFO_META_KEY,
  Server,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/server/validators/ajv';
import { type Actor, originalIdOf } from '@/lib/domain/access/actor';
import { isPlainResult } from '@/lib/domain/call/plain-result';
import { sha256 } from '@/lib/domain/skill/digest';
import { isOffered } from '@/lib/domain/skill/resolve';
import { combine } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { isObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { decodeUtf8, parseJson } from '@/lib/util/parse-json';
import manifest from '@/package.json';
import { readCallBody } from '../call-body';
import { readContextHeaders } from '../context-headers';
import { authenticate } from '../credentials';
import { type McpRequestContext, type McpServices, newSessionHeader, sessionOf } from './context';
import { CookieStreams } from './cookie-streams';
import { LegacyResponse, notificationStream } from './legacy-response';
import { jsonResponse } from './long-integers';
import { type PlainCall, plainCallIn } from './plain-call';
import { servePrompts } from './prompts';
import { serveResources } from './resources';
import { RunningRequests } from './running-requests';
import { instructionsFor } from './server-content';
import { SKILLS_EXTENSION, serveSkills } from './skills';
import { Subscriptions } from './subscriptions';
import { listTools } from './tool-list';
import { serveToolCall } from './tools';

const MAX_STREAMS = 1024;
/** The system's clock can jump and a timer cannot, so the timer for a key's expiry is set again this often. */
const EXPIRY_CHECK_MS = 1000;
const SERVER_INFO = { name: 'skillops', version: manifest.version };
const OPTIONS = {
  capabilities: {
    tools: { listChanged: true },
    prompts: { listChanged: true },
    resources: { listChanged: true, subscribe: true },
    completions: {},
    logging: {},
    extensions: SKILLS_EXTENSION,
  },
  // A server is made for each request, and would otherwise make a validator of its own.
  jsonSchemaValidator: new AjvJsonSchemaValidator(),
};
const PARSE_ERROR = { code: -32700, message: 'The body is not JSON in UTF-8, or is nested too deep.' };

function serverFor(context: McpRequestContext, subscriptions: Subscriptions): Server {
  const { method } = context;
  const isGreeting = method === 'initialize' || method === 'server/discover';
  const options = isGreeting ? { ...OPTIONS, instructions: instructionsFor(context) } : OPTIONS;
  const server = new Server(SERVER_INFO, options);
  server.setRequestHandler(
    'tools/call',
    (request, exchange) => context.outcome ?? serveToolCall(context, request, exchange),
  );
  // Calls are the most frequent requests, and need none of the other handlers.
  if (method === 'tools/call') return server;
  server.setRequestHandler('tools/list', ({ params }) => listTools(context, params));
  serveResources(server, context);
  serveSkills(server, context);
  server.setRequestHandler('logging/setLevel', ({ params }) => {
    if (context.session) context.running.logLevels.set(context.session.subject, params.level);
    return {};
  });
  servePrompts(server, context);
  subscriptions.serve(server, context);
  return server;
}

function parse(bytes: Buffer): unknown {
  try {
    return parseJson(decodeUtf8(bytes));
  } catch {
    return undefined;
  }
}

/** Runs a plain call. `bySdk` writes an error, a question or a result that is not plain. */
async function answerPlainCall(
  context: McpRequestContext,
  call: PlainCall,
  bySdk: () => Promise<Response>,
): Promise<Response> {
  const { id, params, envelope } = call;
  context.outcome = serveToolCall(context, call, { mcpReq: { id, _meta: params._meta, envelope } });
  const given: unknown = await context.outcome.catch(() => undefined);
  if (!isPlainResult(given)) return bySdk();
  const result = envelope
    ? combine(given, {
        resultType: 'complete',
        _meta: combine(given._meta ?? {}, { [SERVER_INFO_META_KEY]: SERVER_INFO }),
      })
    : given;
  return jsonResponse({ result, jsonrpc: '2.0', id });
}

function optionsIn(url = ''): Pick<McpRequestContext, 'mode' | 'asksForQuery' | 'passesErrors'> {
  const mode = /[?&]mode=([^&]*)/.exec(url)?.[1] ?? 'all';
  const ask = /[?&]ask=([^&]*)/.exec(url)?.[1];
  const errors = /[?&]errors=([^&]*)/.exec(url)?.[1];
  if (mode !== 'all' && mode !== 'search') throw new Refusal('invalid_request', msg('request.bad_mcp_mode'));
  if (ask !== undefined && ask !== 'query') throw new Refusal('invalid_request', msg('request.bad_mcp_ask'));
  if (errors !== undefined && errors !== 'server') throw new Refusal('invalid_request', msg('request.bad_mcp_errors'));
  return { mode, asksForQuery: ask === 'query', passesErrors: errors === 'server' };
}

/** `/mcp`, for the legacy and the current protocol. It stores no session, so any replica can take a new request. */
export class McpEndpoint {
  private readonly modern: McpHttpHandler = createMcpHandler(
    ({ authInfo }) => serverFor(authInfo?.extra?.context as McpRequestContext, this.subscriptions),
    { legacy: 'reject', maxSubscriptions: MAX_STREAMS },
  );
  /** The responses that wait for notifications, each with who opened it. */
  private readonly streams = new Map<ServerResponse, Actor>();
  private readonly running = new RunningRequests((actor) => this.services.keyring.streamTimeLeft(actor) > 0);
  private expiryTimer?: NodeJS.Timeout;
  /** It changes whenever the list of tools may have changed. */
  private listed = '';
  /** A short hash of the running rollouts and their percentages. */
  private rollouts = '';

  private readonly subscriptions: Subscriptions;
  private readonly cookieStreams: CookieStreams;

  constructor(private readonly services: McpServices) {
    this.subscriptions = new Subscriptions(services, this.modern.bus);
    this.cookieStreams = new CookieStreams(services);
  }

  async handle(request: Request, { incoming, outgoing }: HttpBindings): Promise<Response> {
    const { actor, session } = await authenticate(this.services, incoming, 'list');
    if (session) await this.services.keyring.people.watch(actor);
    const { mode, asksForQuery, passesErrors } = optionsIn(incoming.url);
    const sessionHeader = incoming.headers['mcp-session-id']?.toString();
    if (request.method === 'DELETE' && sessionHeader) return this.endSession(sessionHeader, actor);
    const isLegacyStream = request.method === 'GET' && Boolean(incoming.headers.accept?.includes('text/event-stream'));
    if (request.method !== 'POST' && !isLegacyStream)
      return new Response(null, { status: 405, headers: { allow: 'POST' } });
    const parsedBody = isLegacyStream ? {} : await readCallBody({ incoming, outgoing }, actor, parse);
    if (parsedBody === undefined)
      return Response.json({ jsonrpc: '2.0', id: null, error: PARSE_ERROR }, { status: 400 });
    // Each message of a batch counts against the key's rate.
    if (Array.isArray(parsedBody)) for (const _ of parsedBody.slice(1)) this.services.keyring.countRequest(actor);
    if (isLegacyStream || (isObject(parsedBody) && parsedBody.method === 'subscriptions/listen')) {
      if (this.streams.size >= MAX_STREAMS)
        throw new Refusal('rate_limited', msg('request.too_many_listeners', { count: MAX_STREAMS }));
      this.streams.set(outgoing, actor);
      if (session) this.cookieStreams.add(outgoing, session.id);
      outgoing.once('close', () => this.streams.delete(outgoing));
      this.endStreamsOfInvalidKeys();
    }

    const plain = plainCallIn(parsedBody, incoming.headers);
    const isLegacy = plain ? !plain.envelope : isLegacyStream || (await isLegacyRequest(request, parsedBody));
    const legacyResponse = isLegacy ? new LegacyResponse(Array.isArray(parsedBody)) : undefined;
    const context: McpRequestContext = {
      services: this.services,
      running: this.running,
      actor,
      mode,
      asksForQuery,
      passesErrors,
      isLegacy,
      session: isLegacy && sessionHeader ? sessionOf(sessionHeader, actor, this.rollouts) : null,
      headers: readContextHeaders(incoming),
      traceparent: incoming.headers.traceparent,
      incoming,
      outgoing,
      legacyResponse,
      method: isObject(parsedBody) ? parsedBody.method : undefined,
    };
    if (isLegacyStream) return notificationStream(outgoing, this.subscriptions.openStream(context, outgoing));
    if (!isLegacy && context.method === 'subscriptions/listen') {
      const bus = await this.subscriptions.listen(context, outgoing, Object(parsedBody).params);
      const handler = createMcpHandler(() => serverFor(context, this.subscriptions), { legacy: 'reject', bus });
      return handler.fetch(request, { parsedBody });
    }
    const bySdk = () => this.answerBySdk(context, request, parsedBody);
    const answer = plain ? () => answerPlainCall(context, plain, bySdk) : bySdk;
    return legacyResponse ? legacyResponse.around(answer) : answer();
  }

  /** After any change: ends the streams of revoked keys, and tells the others if what is offered has changed. */
  notifyChanges(): void {
    const { catalogue } = this.services;
    this.endStreamsOfInvalidKeys();
    this.running.dropInvalidQuestions();
    this.subscriptions.notifyChanges();
    const live = [...catalogue.skills.values()].filter(({ enabled, stage }) => enabled && stage === 'live');
    const rollouts = live.flatMap(({ rollout }) => (rollout ? `${rollout.id} ${rollout.percent}` : []));
    this.rollouts = sha256(rollouts.join()).slice(0, 8);
    const listed =
      this.rollouts + live.map((skill) => (isOffered(skill) ? skill.stable?.hash.slice(0, 12) : '')).join('');
    if (listed === this.listed) return;
    this.listed = listed;
    this.modern.notify.toolsChanged();
    this.modern.notify.resourcesChanged();
  }

  endStreams(): void {
    this.running.stop();
    for (const stream of this.streams.keys()) stream.destroy();
  }

  private async answerBySdk(context: McpRequestContext, request: Request, parsedBody: unknown): Promise<Response> {
    if (!context.isLegacy)
      return this.modern.fetch(request, { parsedBody, authInfo: { extra: { context } } as unknown as AuthInfo });
    for (const message of Array.isArray(parsedBody) ? parsedBody : [parsedBody]) this.running.receive(context, message);
    // The SDK's own fallback would answer every call with an event stream.
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: undefined,
      enableJsonResponse: true,
    });
    await serverFor(context, this.subscriptions).connect(transport);
    const response = await transport.handleRequest(request, { parsedBody });
    // The transport is not told of the session, because it would then refuse clients that ignore the header.
    if (response.ok && isObject(parsedBody) && parsedBody.method === 'initialize')
      response.headers.set('mcp-session-id', newSessionHeader(this.rollouts, Object(parsedBody.params).capabilities));
    return response;
  }

  /** A client's session is the subject of its calls, so its sessions with MCP servers end with it. */
  private endSession(header: string, actor: Actor): Response {
    const { subject } = sessionOf(header, actor, this.rollouts);
    this.subscriptions.unsubscribeAll(subject);
    for (const connection of this.services.mcpServers.connections.values())
      connection.endSessionsOf(originalIdOf(actor), subject);
    return new Response(null, { status: 200 });
  }

  /** Ends the streams of revoked and expired keys and of people whose roles have changed, and runs again when the next key expires. */
  private endStreamsOfInvalidKeys(): void {
    let soonest = Number.POSITIVE_INFINITY;
    for (const [stream, actor] of this.streams) {
      const left = this.services.keyring.streamTimeLeft(actor);
      if (left > 0) soonest = Math.min(soonest, left);
      else stream.destroy();
    }
    clearTimeout(this.expiryTimer);
    if (Number.isFinite(soonest))
      this.expiryTimer = setTimeout(() => this.endStreamsOfInvalidKeys(), Math.min(soonest, EXPIRY_CHECK_MS)).unref();
  }
}
