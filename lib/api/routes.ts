import type { IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import { Hono, type Context as HonoContext } from 'hono';
import { RegExpRouter } from 'hono/router/reg-exp-router';
import { INDEX_FOLDER } from '@/lib/control/laptops/schema';
import type { Actor } from '@/lib/domain/access/actor';
import { requirePermission, requireSkillAccess } from '@/lib/domain/access/authorize';
import { INSTALL } from '@/lib/domain/access/team';
import type { Envelope } from '@/lib/domain/call/schema';
import { Refusal } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { emptySchema } from '@/lib/util/zod-fields';
import { readCallBody } from './call-body';
import { type ContextNames, readContextHeaders, requireMayActFor, withContextHeaders } from './context-headers';
import { API_BASE, type Operation, type OperationId, operations } from './contract';
import { authenticate, callerOf } from './credentials';
import { serializeResponse } from './json';
import type { McpEndpoint } from './mcp/endpoint';
import { withLongIntegers } from './mcp/long-integers';
import { isMcpRequest, mcpChallenge } from './oauth/challenge';
import { GATEWAY_OPERATIONS } from './operations/gateway';
import { gatewayHandlers } from './operations/gateway.handlers';
import type { BoundHandler } from './operations/handler';
import { isInstallWide, skillsNamedBy } from './operations/operation';
import { receiveTraces } from './otlp';
import { problemResponse } from './refusals';
import { idempotencyKeyHeader, parseBody, parseInput, readBody, refuseDryRun, withIgnoredFields } from './request';
import type { Services } from './services';
import { serveSkillIndex } from './skill-index';

export type Api = Hono<{ Bindings: HttpBindings }>;
export type HttpContext = HonoContext<{ Bindings: HttpBindings }>;

const VISITOR: Actor = { type: 'system', id: 'visitor', name: 'Visitor', role: 'agent', personId: null };

/** The operations that agents call. In the others, `subject` is a filter, which no header should set. */
const takesContext = ({ permission, input }: Operation): boolean =>
  ['list', 'execute', 'report_use'].includes(permission) && 'subject' in input.shape;

const JSON_HEADERS = {
  'content-type': 'application/json',
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
};

/** Checks the fields of the body or query, together with those that the path and the headers give. */
function parseFields(
  { input, byTeam }: Operation,
  fields: JsonObject,
  { req, env: { incoming } }: HttpContext,
): JsonObject {
  if ('dry_run' in input.shape && incoming.url?.includes('?') && !fields.dry_run) refuseDryRun(req.query('dry_run'));
  // Many clients send no body with a DELETE. Ignoring `?team=` would change another team's secret.
  if (byTeam && 'team' in input.shape && !('team' in fields) && req.query('team')) fields.team = req.query('team');
  const fromHeader = 'idempotency_key' in input.shape ? idempotencyKeyHeader(incoming, fields) : undefined;
  // A path cannot hold the id `.` or `..`, so `-` stands there and the id is given as a field.
  const inPath = Object.entries(req.param()).filter(([name, value]) => !(value === '-' && name in fields));
  return parseInput(input, { ...fields, ...fromHeader, ...Object.fromEntries(inPath) });
}

/** Every operation goes the same way: credentials, permission, input, handler. */
async function handleOperation(
  services: Services,
  operation: Operation,
  handler: BoundHandler,
  http: HttpContext,
): Promise<Response> {
  const { method, permission, input, maxBytes } = operation;
  const { incoming } = http.env;
  const { actor, session } =
    permission === 'public'
      ? { actor: VISITOR, session: null }
      : await authenticate(services, incoming, permission, operation.stops);
  if (actor.teams && permission !== 'public' && isInstallWide(operation)) requirePermission(actor, permission, INSTALL);
  const fields =
    method === 'GET'
      ? Object.fromEntries(Object.entries(http.req.query()).filter(([, value]) => value !== ''))
      : permission === 'execute'
        ? await readCallBody(http.env, actor, parseBody, maxBytes)
        : parseBody(await readBody(incoming, maxBytes));
  const parsed = parseFields(operation, fields, http);
  for (const name of skillsNamedBy(operation, parsed))
    if (permission !== 'public') requireSkillAccess(actor, permission, name, services.catalogue.skills);
  const origin = services.settings.publicUrl ?? incoming.headers.origin ?? `http://${incoming.headers.host}`;
  const caller = callerOf(actor, incoming.headers.traceparent, () => http.req.raw.signal, incoming);
  const request: ContextNames = takesContext(operation)
    ? withContextHeaders(parsed, readContextHeaders(incoming))
    : parsed;
  if (method !== 'GET' && 'skill' in input.shape)
    requireMayActFor(actor, request.user, services.catalogue, parsed.skill);
  const returned = await handler({ actor, caller, session, origin }, request);
  const output = operation.output === emptySchema ? {} : returned;
  // A GET reads the database, which may be ahead of the catalogue. If it shows that a version was withdrawn, the next
  // call must not run that version. An agent's lists come from the catalogue, so they need not wait.
  if (method === 'GET' && permission !== 'list') await services.revisions.catchUpBriefly();
  const response = new Response(serializeResponse(withIgnoredFields(output, fields, parsed), incoming), {
    headers: JSON_HEADERS,
  });
  const retryAfter = (output as Partial<Envelope>).error?.retry_after_seconds;
  if (retryAfter) response.headers.set('retry-after', String(retryAfter));
  for (const cookie of session?.cookies ?? []) response.headers.append('set-cookie', cookie);
  return response;
}

export function addOperations(
  api: Api,
  services: Services,
  handlers: Partial<Record<OperationId, BoundHandler>>,
): void {
  for (const [id, handler] of Object.entries(handlers)) {
    const operation: Operation = operations[id as OperationId];
    api.on(operation.method, API_BASE + operation.path.replace(/\{(\w+)\}/g, ':$1'), (http) =>
      handleOperation(services, operation, handler, http),
    );
  }
}

/** Gives a test for whether `createApi` has a route for a request. */
export function gatewayRequestTest(): (request: IncomingMessage) => boolean {
  const routes = GATEWAY_OPERATIONS.map((id) => operations[id]).map(
    ({ method, path }) => `${method} ${API_BASE}${path.replace(/\{\w+\}/g, '[^/?]+')}`,
  );
  const others = ['\\w+ /mcp/?', 'POST /v1/traces', 'GET /metrics', `GET ${INDEX_FOLDER}/[^/?]+`];
  const pattern = new RegExp(`^(?:${[...routes, ...others].join('|')})(?:\\?|$)`);
  return ({ method, url }) => pattern.test(`${method} ${url}`);
}

/** The routes of a gateway. Control adds its own to them. */
export function createApi(services: Services, mcp: McpEndpoint): Api {
  // By default Hono falls back, in silence, to a slower router when two routes overlap. This one refuses them.
  const api: Api = new Hono({ router: new RegExpRouter() });
  addOperations(api, services, gatewayHandlers(services));
  api.on('ALL', ['/mcp', '/mcp/'], ({ req, env }) => withLongIntegers(mcp.handle(req.raw, env), env.incoming));
  api.post('/v1/traces', ({ env }) => receiveTraces(services, env.incoming));
  serveSkillIndex(api, services);
  api.get('/metrics', async ({ env }) => {
    await authenticate(services, env.incoming, 'read');
    const { metrics } = services;
    return new Response(await metrics.text(), { headers: { 'content-type': metrics.registry.contentType } });
  });
  api.notFound(async (http) => {
    if (!http.req.path.startsWith('/.well-known')) await authenticate(services, http.env.incoming, 'list');
    const { method, path } = http.req;
    throw new Refusal('not_found', msg('request.no_such_route', { method, path, base: API_BASE }));
  });
  api.onError((error, { env: { incoming } }) => {
    const response = problemResponse(error, incoming);
    if (response.status === 401 && isMcpRequest(incoming))
      response.headers.set('www-authenticate', mcpChallenge(incoming, services.settings.publicUrl));
    return response;
  });
  return api;
}
