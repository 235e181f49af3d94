import { type BetterAuthOptions, betterAuth } from 'better-auth';
import { APIError } from 'better-auth/api';
import { LRUCache } from 'lru-cache';
import {
  ACCESS_TOKEN_SECONDS,
  AUDIENCE,
  REFRESH_TOKEN_PREFIX,
  REFRESH_TOKEN_SECONDS,
} from '@/lib/domain/access/grant-tokens';
import type { Database } from '@/lib/platform/db';
import { hashSecret, newSecret } from '@/lib/util/ids';

export const OAUTH_PATH = '/api/auth/oauth2';
export const CONSENT_PAGE = '/consent';
/** Every grant has both. The library gives a refresh token only with the second. */
export const SCOPES = ['mcp', 'offline_access'];
/** How many addresses of this install have a provider ready. */
const MAX_ORIGINS = 8;
/** Two processes of one client often refresh at the same moment. Within this time, both get the same answer. */
const REFRESH_REUSE_SECONDS = 30;
const perMinute = (max: number) => ({ window: 60, max });

/** A request to the authorization server. */
export interface OAuthRequest {
  /** The address of this install, as the client knows it. */
  origin: string;
  /** The client's IP address, for the rate limit. */
  address: string;
  headers: Record<string, string>;
  /** The query of a GET, or the body of a POST. */
  text: string;
}

type SharedOptions = BetterAuthOptions & { secret: string };

async function createProvider(db: Database, shared: SharedOptions, origin: string) {
  const [{ oauthProvider, getOAuthProviderState }, { jwt }] = await Promise.all([
    import('@better-auth/oauth-provider'),
    import('better-auth/plugins/jwt'),
  ]);
  const provider = oauthProvider({
    loginPage: CONSENT_PAGE,
    consentPage: CONSENT_PAGE,
    scopes: SCOPES,
    grantTypes: ['authorization_code', 'refresh_token'],
    resources: [{ identifier: AUDIENCE, allowedScopes: SCOPES }],
    enforcePerClientResources: false,
    allowDynamicClientRegistration: true,
    allowUnauthenticatedClientRegistration: true,
    clientRegistrationDefaultApplicationType: 'infer',
    accessTokenExpiresIn: ACCESS_TOKEN_SECONDS,
    refreshTokenExpiresIn: REFRESH_TOKEN_SECONDS,
    refreshTokenReuseInterval: REFRESH_REUSE_SECONDS,
    generateRefreshToken: () => REFRESH_TOKEN_PREFIX + newSecret(),
    storeTokens: { hash: hashSecret },
    rateLimit: { register: perMinute(30), authorize: perMinute(120), token: perMinute(600), revoke: perMinute(120) },
    // Codes and tokens carry their grant's id, so allowing a client again does not revive the tokens of a revoked grant.
    postLogin: {
      page: CONSENT_PAGE,
      shouldRedirect: () => false,
      async consentReferenceId({ user }) {
        const clientId = new URLSearchParams((await getOAuthProviderState())?.query).get('client_id') ?? '';
        return (await db.oauthConsent.findFirst({ where: { clientId, userId: user.id } }))?.id;
      },
    },
    async customAccessTokenClaims({ referenceId: id = '' }) {
      if (await db.oauthConsent.count({ where: { id } })) return { grant: id };
      throw new APIError('BAD_REQUEST', { error: 'invalid_grant', error_description: 'The grant has been revoked.' });
    },
  });
  return betterAuth({
    ...shared,
    baseURL: origin,
    plugins: [jwt({ jwt: { issuer: origin }, disableSettingJwtHeader: true }), provider],
    // The tables have only the columns for what is offered here. That is why the library's version is pinned.
    advanced: { ...shared.advanced, database: { validateSchema: false } },
    session: { disableSessionRefresh: true },
    rateLimit: { enabled: true },
    onAPIError: { errorURL: origin + CONSENT_PAGE, throw: true },
  });
}

/**
 * better-auth's OAuth provider. It is loaded when a client first asks for it. There is one for each address of the install,
 * because a client accepts only an issuer at the address that it was given.
 */
export class OAuthProvider {
  private readonly byOrigin = new LRUCache<string, ReturnType<typeof createProvider>>({
    max: MAX_ORIGINS,
    memoMethod: (origin) => createProvider(this.db, this.shared, origin),
  });

  constructor(
    private readonly db: Database,
    private readonly shared: SharedOptions,
    private readonly addressHeader: string,
  ) {}

  async send(
    method: 'GET' | 'POST',
    step: string,
    { origin, address, headers, text }: OAuthRequest,
  ): Promise<Response> {
    const url = `${origin}${OAUTH_PATH}/${step}`;
    const init = { method, headers: { ...headers, origin, [this.addressHeader]: address } };
    const request = method === 'GET' ? new Request(`${url}?${text}`, init) : new Request(url, { ...init, body: text });
    return (await this.byOrigin.memo(origin)).handler(request);
  }

  async metadata(origin: string) {
    return (await this.byOrigin.memo(origin)).api.getOAuthServerConfig();
  }

  /** Makes the signing key if there is none. Servers load it with the next change. */
  async prepareSigningKey(origin: string): Promise<void> {
    await (await this.byOrigin.memo(origin)).api.getJwks();
  }

  /** Whether this server signed the consent page's query, in the last ten minutes. */
  async isSigned(query: string): Promise<boolean> {
    const { verifyOAuthQueryParams } = await import('@better-auth/oauth-provider');
    return verifyOAuthQueryParams(query, this.shared.secret);
  }
}
