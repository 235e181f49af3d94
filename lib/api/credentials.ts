import type { IncomingMessage } from 'node:http';
import { claimedGrantOf, type Session } from '@/lib/control/access';
import type { Actor } from '@/lib/domain/access/actor';
import { requirePermission } from '@/lib/domain/access/authorize';
import { isAccessToken } from '@/lib/domain/access/grant-tokens';
import type { Permission } from '@/lib/domain/access/roles';
import type { Caller } from '@/lib/domain/call/context';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { parseTraceparent } from '@/lib/util/traceparent';
import { isMcpRequest } from './oauth/challenge';
import type { Services } from './services';

const tokenOf = ({ headers }: IncomingMessage): string | undefined =>
  /^bearer\s+(.*)$/i.exec(headers.authorization ?? '')?.[1];

/** A text that is the same for all requests of one key or grant, also after a client has renewed its access token. */
export function credentialNameOf(request: IncomingMessage): string {
  const token = tokenOf(request) ?? '';
  return (isAccessToken(token) && claimedGrantOf(token)) || token;
}

type AuthServices = Pick<Services, 'keyring' | 'sessions' | 'revisions'>;

function personOfToken({ keyring, revisions }: AuthServices, request: IncomingMessage, token: string): Promise<Actor> {
  if (!isMcpRequest(request)) throw new Refusal('unauthenticated', msg('grant.only_for_mcp'));
  return keyring.grants.requireActor(token, () => revisions.catchUpBriefly());
}

/** Finds who sent a request, and refuses it if they lack the permission. For `mayStop`, see `stops` in `Operation`. */
export async function authenticate(
  services: AuthServices,
  request: IncomingMessage,
  permission: Permission,
  mayStop = false,
): Promise<{ actor: Actor; session: Session | null }> {
  const { keyring, sessions } = services;
  const token = tokenOf(request);
  const session = token === undefined ? await sessions.find(request.headers, mayStop) : null;
  let actor = session?.actor;
  if (token !== undefined)
    actor = isAccessToken(token) ? await personOfToken(services, request, token) : keyring.requireActor(token);
  if (!actor) throw new Refusal('unauthenticated', msg('access.no_credentials'));
  keyring.countRequest(actor);
  requirePermission(actor, permission);
  return { actor, session };
}

/** A person's calls from the console count as trials. Those of their MCP client are production. */
export const callerOf = (
  actor: Actor,
  traceparent: unknown,
  signal: Caller['signal'],
  { headers }: Pick<IncomingMessage, 'headers'>,
): Caller => ({
  actor,
  source: actor.type === 'person' && !actor.grant ? 'playground' : 'api',
  parent: parseTraceparent(traceparent),
  signal,
  // No header of a browser is forwarded to a skill, because a proxy may have added the person's own sign-on token.
  header:
    actor.type === 'person' && headers['sec-fetch-site']
      ? undefined
      : (name) => (typeof headers[name] === 'string' ? headers[name] : undefined),
});

/** The requests that another process of this server has passed on. It names the client in `X-Forwarded-For`. */
export const passedOn = new WeakSet<IncomingMessage>();

/** The client's IP address, for rate limits. */
export function addressOf(request: IncomingMessage, { behindProxy }: Services['settings']): string {
  const { headers, socket } = request;
  const forwarded =
    (behindProxy || passedOn.has(request)) && headers['x-forwarded-for']?.toString().split(',').at(-1)?.trim();
  return forwarded || (socket.remoteAddress ?? '');
}
