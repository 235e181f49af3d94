import type { HttpBindings } from '@hono/node-server';
import { Hono, type Context as HonoContext } from 'hono';
import type { Actor } from '@/lib/core/actor';
import { Refusal } from '@/lib/core/errors';
import { can, rolesWith } from '@/lib/core/roles';
import type { Session } from '@/lib/features/access';
import { API_BASE, type InputOf, type Operation, type OperationId, operations } from './contract';
import { type Handler, handlers } from './handlers';
import { problemResponse } from './refusals';
import { keyIn, parseBody, parseInput, readBody } from './request';
import type { Services } from './services';

type Exchange = HonoContext<{ Bindings: HttpBindings }>;

const VISITOR: Actor = { type: 'system', id: 'visitor', name: 'Visitor', role: 'agent', personId: null };
const JSON_HEADERS = {
  'content-type': 'application/json',
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
};

async function identify(
  { keyring, sessions }: Services,
  exchange: Exchange,
): Promise<{ actor: Actor; session: Session | null }> {
  const token = /^bearer\s+(.*)$/i.exec(exchange.env.incoming.headers.authorization ?? '')?.[1];
  const session = token === undefined ? await sessions.find(exchange.req.raw.headers) : null;
  const actor = token === undefined ? session?.actor : keyring.find(token);
  if (actor) return { actor, session };
  const why =
    token === undefined
      ? 'Send a key as `Authorization: Bearer KEY`, or sign in.'
      : 'That key is unknown or has been revoked.';
  throw new Refusal('unauthenticated', why);
}

/** Every operation takes the same road: credentials, permission, input, handler. */
async function answer<Id extends OperationId>(
  services: Services,
  id: Id,
  exchange: Exchange,
  publicUrl: string | null,
): Promise<Response> {
  const { method, permission, input, maxBytes }: Operation = operations[id];
  const { incoming } = exchange.env;
  const { actor, session } =
    permission === 'public' ? { actor: VISITOR, session: null } : await identify(services, exchange);
  if (permission !== 'public' && !can(actor.role, permission)) {
    throw new Refusal(
      'forbidden',
      `The role ${actor.role} may not do this. It takes ${rolesWith(permission).join(' or ')}.`,
    );
  }
  const fields =
    method === 'GET'
      ? Object.fromEntries(Object.entries(exchange.req.query()).filter(([, value]) => value !== ''))
      : parseBody(await readBody(incoming, maxBytes));
  const fromHeader = 'idempotency_key' in input.shape ? keyIn(incoming, fields) : undefined;
  const parsed = parseInput(input, { ...fields, ...fromHeader, ...exchange.req.param() }) as InputOf<Id>;
  const origin = publicUrl ?? incoming.headers.origin ?? `http://${incoming.headers.host}`;
  const handler: Handler<Id> = handlers[id];
  const output = await handler({ ...services, actor, session, origin }, parsed);
  const response = new Response(JSON.stringify(output), { headers: JSON_HEADERS });
  for (const cookie of session?.cookies ?? []) response.headers.append('set-cookie', cookie);
  return response;
}

/** Everything under `/api`. */
export function createApi(services: Services, publicUrl: string | null): Hono<{ Bindings: HttpBindings }> {
  const api = new Hono<{ Bindings: HttpBindings }>();
  for (const [id, { method, path }] of Object.entries(operations)) {
    api.on(method, API_BASE + path.replace(/\{(\w+)\}/g, ':$1'), (exchange) =>
      answer(services, id as OperationId, exchange, publicUrl),
    );
  }
  // better-auth has many more routes, and those would change accounts without an audit event.
  api.on('POST', ['/api/auth/sign-in/email', '/api/auth/sign-out'], async ({ req, env: { incoming } }) =>
    services.sessions.handle(req.url, req.raw.headers, await readBody(incoming), incoming.socket.remoteAddress ?? ''),
  );
  api.notFound(async (exchange) => {
    await identify(services, exchange);
    throw new Refusal(
      'not_found',
      `There is no ${exchange.req.method} ${exchange.req.path}. See ${API_BASE}/openapi.json.`,
    );
  });
  api.onError(problemResponse);
  return api;
}
