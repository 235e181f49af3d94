import { betterAuth } from 'better-auth';
import { prismaAdapter } from 'better-auth/adapters/prisma';
import type { Actor } from '@/lib/core/actor';
import { hashSecret } from '@/lib/core/ids';
import { personRoleSchema } from '@/lib/core/roles';
import type { Database } from '@/lib/platform/db';

const ADDRESS_HEADER = 'x-skillops-address';
const SIGN_INS_PER_MINUTE = 20;

export interface Session {
  id: string;
  actor: Actor;
  /** `Set-Cookie` values that extend a session in use. */
  cookies: string[];
}

export interface Sessions {
  /** Answers sign-in and sign-out. `address` is the client's, for the rate limit. */
  handle(url: string, headers: Headers, body: Buffer, address: string): Promise<Response>;
  find(headers: Headers): Promise<Session | null>;
}

/** better-auth checks passwords and keeps sessions. Accounts are written by this feature, with their audit events. */
export async function openSessions(db: Database, baseUrl: string): Promise<Sessions> {
  const { authSecret } = await db.install.findFirstOrThrow();
  const auth = betterAuth({
    secret: authSecret,
    baseURL: baseUrl,
    database: prismaAdapter(db, { provider: 'postgresql' }),
    emailAndPassword: { enabled: true, disableSignUp: true },
    user: { additionalFields: { role: { type: 'string', input: false } } },
    rateLimit: { enabled: true, customRules: { '/sign-in/email': { window: 60, max: SIGN_INS_PER_MINUTE } } },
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
  });

  return {
    handle(url, given, body, address) {
      const headers = new Headers(given);
      headers.set(ADDRESS_HEADER, address);
      return auth.handler(new Request(url, { method: 'POST', headers, body: body.toString() }));
    },
    async find(headers) {
      if (!headers.has('cookie')) return null;
      const { response, headers: replies } = await auth.api.getSession({ headers, returnHeaders: true });
      if (!response) return null;
      const { id, name, role } = response.user;
      const actor: Actor = { type: 'person', id, name, role: personRoleSchema.parse(role), personId: id };
      return { id: response.session.id, actor, cookies: replies.getSetCookie() };
    },
  };
}
