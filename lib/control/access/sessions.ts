import { type BetterAuthOptions, betterAuth } from 'better-auth';
import { prismaAdapter } from 'better-auth/adapters/prisma';
import { getSessionCookie } from 'better-auth/cookies';
import { LRUCache } from 'lru-cache';
import type { Actor } from '@/lib/domain/access/actor';
import { personRoleSchema } from '@/lib/domain/access/roles';
import { aheadOfChanges } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import type { Database } from '@/lib/platform/db';
import type { Settings } from '@/lib/platform/settings';
import { hashSecret } from '@/lib/util/ids';
import { databaseUnavailable } from '@/lib/util/reasons';
import { OAuthProvider } from './grants/provider';
import { singleSignOn } from './sign-on';
import { findMemberships, isInForce, rolesInForce } from './teams/memberships';

const ADDRESS_HEADER = 'x-skillops-address';
const SIGN_IN_LIMIT = { window: 60, max: 20 };
const MAX_SESSIONS_PER_PERSON = 100;
const REMEMBERED_SESSIONS = 10_000;

export interface Session {
  id: string;
  actor: Actor;
  /** The teams in which the person's role waits for the provider to confirm a group. */
  pausedTeams: string[];
  /** `Set-Cookie` values that extend a session in use. */
  cookies: string[];
  /** The `Cookie` header that it was found by. */
  cookieHeader: string;
}

export interface Sessions {
  /** Answers a step of signing in or out. `address` is the client's, for the rate limit. */
  handle(request: Request, address: string): Promise<Response>;
  /** With `mayStop`, the request may be a stop, so this does not wait behind a long change. */
  find(headers: { cookie?: string }, mayStop?: boolean): Promise<Session | null>;
  /** The authorization server for MCP clients, which reads these sessions. */
  oauth: OAuthProvider;
}

/** Ends the sessions that a person has not used for longest, once they have too many. */
async function limitSessions(db: Database, userId: string): Promise<void> {
  const surplus = await db.session.findMany({
    where: { userId },
    orderBy: { updatedAt: 'desc' },
    skip: MAX_SESSIONS_PER_PERSON,
    select: { id: true },
  });
  if (surplus.length) await db.session.deleteMany({ where: { id: { in: surplus.map(({ id }) => id) } } });
}

/** better-auth checks passwords and keeps sessions. Accounts are written by this module, with their audit events. */
export async function openSessions(
  context: Omit<ActorContext, 'actor'>,
  baseUrl: string,
  oidc: Settings['oidc'],
): Promise<Sessions> {
  const { db } = context;
  const { authSecret } = await db.install.findFirstOrThrow();
  const shared = {
    secret: authSecret,
    database: prismaAdapter(db, { provider: 'postgresql' }),
    // The server has checked Origin and Host before a request gets here.
    trustedOrigins: (request) => [request?.headers.get('origin')],
    advanced: {
      // Browsers share cookies between ports, so two installs on one machine need different names.
      cookiePrefix: `skillops-${hashSecret(authSecret).slice(0, 8)}`,
      useSecureCookies: baseUrl.startsWith('https:'),
      ipAddress: { ipAddressHeaders: [ADDRESS_HEADER] },
    },
    telemetry: { enabled: false },
    logger: { disabled: true },
  } satisfies BetterAuthOptions;
  const auth = betterAuth({
    ...shared,
    baseURL: baseUrl,
    emailAndPassword: { enabled: true, disableSignUp: true },
    plugins: oidc ? [singleSignOn(context, baseUrl, oidc)] : [],
    // A sign-on under way is kept in a cookie, so that a visitor cannot fill a table.
    account: { storeStateStrategy: 'cookie' },
    databaseHooks: { session: { create: { after: ({ userId }) => limitSessions(db, userId) } } },
    onAPIError: { errorURL: `${baseUrl}/sign-in` },
    user: { additionalFields: { role: { type: 'string', input: false } } },
    rateLimit: { enabled: true, customRules: { '/sign-in/email': SIGN_IN_LIMIT, '/sign-in/social': SIGN_IN_LIMIT } },
  });

  async function lookUp(headers: Headers): Promise<Session | null> {
    const cookieHeader = headers.get('cookie');
    if (cookieHeader === null) return null;
    if (context.revisions.isUnresponsive) throw databaseUnavailable();
    // better-auth hides why it could not look a session up.
    const { response, headers: replies } = await auth.api
      .getSession({ headers, returnHeaders: true })
      .catch(() => Promise.reject(databaseUnavailable()));
    if (!response) return null;
    const { id, name, email, role } = response.user;
    const [memberships, now] = [await findMemberships(db, id), context.now()];
    const paused = memberships.filter((row) => !isInForce(row, now));
    // A role from a group ran out during this session. Ending it sends the person to the provider, which renews the role.
    if (paused.some(({ confirmedUntil }) => confirmedUntil && confirmedUntil > response.session.createdAt)) {
      await db.session.deleteMany({ where: { id: response.session.id } });
      return null;
    }
    const teams = rolesInForce(memberships, now);
    const actor: Actor = { type: 'person', id, name, email, role: personRoleSchema.parse(role), teams, personId: id };
    const pausedTeams = paused.map(({ teamName }) => teamName);
    return { id: response.session.id, actor, pausedTeams, cookies: replies.getSetCookie(), cookieHeader };
  }
  const lastValid = new LRUCache<string, true>({ max: REMEMBERED_SESSIONS });

  return {
    oauth: new OAuthProvider(db, shared, ADDRESS_HEADER),
    handle(request, address) {
      request.headers.set(ADDRESS_HEADER, address);
      return auth.handler(request);
    },
    async find({ cookie }, mayStop = false) {
      const headers = new Headers(cookie === undefined ? {} : { cookie });
      const token = getSessionCookie(headers, shared.advanced);
      const id = hashSecret(token ?? '');
      // Only a session that was valid at its last use may make changes give way, or any visitor could.
      const session = await (mayStop && lastValid.has(id)
        ? aheadOfChanges(context, () => lookUp(headers))
        : lookUp(headers));
      if (session && token) lastValid.set(id, true);
      else lastValid.delete(id);
      return session;
    },
  };
}
