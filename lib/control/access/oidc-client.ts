import * as openid from 'openid-client';
import { z } from 'zod';
import { noteFailure, noteSuccess } from '@/lib/platform/failures';
import { causeOf } from '@/lib/platform/log';
import { readAtMost } from '@/lib/platform/responses';
import type { OidcSettings } from '@/lib/platform/settings';
import { messageOf } from '@/lib/util/errors';
import { type Claims, SignOnError } from './claims';

const TIMEOUT_SECONDS = 5;
const MAX_ANSWER_BYTES = 2 ** 20;
const TASK = 'reach_identity_provider';

const endpoint = z.url({ protocol: /^https?$/ });
const metadataSchema = z.looseObject({
  issuer: z.string(),
  authorization_endpoint: endpoint,
  token_endpoint: endpoint,
  jwks_uri: endpoint,
  token_endpoint_auth_methods_supported: z.array(z.string()).optional(),
});

/** What ties the provider's answer to the browser that asked. */
interface SignOnAttempt {
  state: string;
  nonce: string;
  codeVerifier: string;
}

function isClientRejected(error: unknown): boolean {
  if (error instanceof openid.WWWAuthenticateChallengeError) return true;
  return error instanceof openid.ResponseBodyError && /^(invalid|unauthorized)_client$/.test(error.error);
}

/** openid-client and `fetch` keep the useful details of an error in its `cause`. */
function describeError(error: unknown): string {
  if (error instanceof openid.ResponseBodyError) return JSON.stringify([error.error, error.error_description]);
  const cause = error instanceof Error ? error.cause : undefined;
  if (cause instanceof Response) return `${messageOf(error)} (HTTP ${cause.status})`;
  return cause instanceof Error && !(cause instanceof SyntaxError) ? describeError(cause) : causeOf(error);
}

/**
 * Talks to the identity provider for one step of one sign-on. Nothing is kept for the next, so there is no state to
 * recover after an outage, and new keys or endpoints apply at once.
 */
export class OidcClient {
  private metadata: openid.ServerMetadata | undefined;
  private lastRequest: { url: string; signal?: AbortSignal } | undefined;

  constructor(
    private readonly settings: OidcSettings,
    private readonly redirectUri: string,
  ) {}

  /** The issuer may differ from the setting, as it does when Keycloak is reached by an internal name. */
  async discover(): Promise<openid.ServerMetadata> {
    this.metadata ??= await this.runStep('', async () => {
      const url = `${this.settings.issuer.replace(/\/+$/, '')}/.well-known/openid-configuration`;
      const response = await this.fetch(url, { signal: AbortSignal.timeout(TIMEOUT_SECONDS * 1000) });
      const { data } = metadataSchema.safeParse(await response.json().catch(() => null));
      if (!data) throw new Error(`its answer (HTTP ${response.status}) does not describe an OpenID provider`);
      if (data.issuer.includes('{tenantid}'))
        throw new Error('SKILLOPS_OIDC_ISSUER must name one tenant, not common or organizations');
      return data as openid.ServerMetadata;
    });
    return this.metadata;
  }

  async authorizationUrl({ state, nonce, codeVerifier }: SignOnAttempt): Promise<string> {
    return openid.buildAuthorizationUrl(await this.configure(), {
      redirect_uri: this.redirectUri,
      scope: [...new Set(['openid', 'email', 'profile', ...this.settings.scopes])].join(' '),
      state,
      nonce,
      code_challenge: await openid.calculatePKCECodeChallenge(codeVerifier),
      code_challenge_method: 'S256',
    }).href;
  }

  /** Exchanges the code for the claims of a checked ID token. */
  async redeem(
    { code, iss }: { code: string; iss?: string },
    { nonce, codeVerifier }: Omit<SignOnAttempt, 'state'>,
  ): Promise<{ idToken: openid.IDToken; fetchUserinfo(): Promise<Claims> }> {
    const { issuer, userinfo_endpoint } = await this.discover();
    if (iss && iss !== issuer) throw new SignOnError('invalid_code', `the code is not from ${issuer}.`);
    const callback = new URL(`${this.redirectUri}?${new URLSearchParams({ code, iss: issuer })}`);
    const checks = { expectedNonce: nonce, pkceCodeVerifier: codeVerifier };
    const tokens = await this.runStep('token', async () => {
      for (const authentication of await this.authentications()) {
        try {
          return await openid.authorizationCodeGrant(await this.configure(authentication), callback, checks);
        } catch (error) {
          // Anyone can send a code that is wrong or used, so that is no failure of the provider.
          if (error instanceof openid.ResponseBodyError && /^invalid_(grant|request)$/.test(error.error))
            throw new SignOnError('invalid_code', `the provider did not accept the code: ${describeError(error)}`);
          if (!isClientRejected(error)) throw error;
        }
      }
      const advice = 'Check SKILLOPS_OIDC_CLIENT_ID and SKILLOPS_OIDC_CLIENT_SECRET.';
      throw new SignOnError('invalid_client', `the provider answered invalid_client. ${advice}`);
    });
    const idToken = tokens.claims() as openid.IDToken;
    const config = await this.configure();
    let userinfo: Promise<Claims> | undefined;
    const fetchUserinfo = async () => {
      if (!userinfo_endpoint) return {};
      userinfo ??= this.runStep('userinfo', () => openid.fetchUserInfo(config, tokens.access_token, idToken.sub));
      return userinfo;
    };
    return { idToken, fetchUserinfo };
  }

  /** The ways to send the secret, in the order to try them. A provider may offer both and allow a client only one. */
  private async authentications(): Promise<openid.ClientAuth[]> {
    const { clientSecret } = this.settings;
    if (!clientSecret) return [openid.None()];
    const offered = (await this.discover()).token_endpoint_auth_methods_supported;
    const [post, basic] = [openid.ClientSecretPost(clientSecret), openid.ClientSecretBasic(clientSecret)];
    return offered?.includes('client_secret_basic') && !offered.includes('client_secret_post')
      ? [basic]
      : [post, basic];
  }

  private async configure(authentication?: openid.ClientAuth): Promise<openid.Configuration> {
    const config = new openid.Configuration(await this.discover(), this.settings.clientId, {}, authentication);
    config.timeout = TIMEOUT_SECONDS;
    config[openid.customFetch] = (url, options) => this.fetch(url, options as RequestInit);
    // A provider on a private network may speak plain HTTP, so the token's signature is always checked.
    openid.allowInsecureRequests(config);
    openid.enableNonRepudiationChecks(config);
    return config;
  }

  /** Reads the whole answer, so that the timeout and the limit on size cover all of it. */
  private async fetch(url: string, options: RequestInit): Promise<Response> {
    this.lastRequest = { url, signal: options.signal ?? undefined };
    const response = await fetch(url, options);
    const { text, isWhole } = await readAtMost(response, MAX_ANSWER_BYTES);
    if (!isWhole) throw new Error('its answer is larger than 1 MB');
    return new Response(text || null, response);
  }

  /** Each step's failures are noted separately, so that a working discovery does not hide a failing token endpoint. */
  private async runStep<Answer>(step: string, work: () => Promise<Answer>): Promise<Answer> {
    try {
      const answer = await work();
      noteSuccess(TASK, step);
      return answer;
    } catch (error) {
      const { url, signal } = this.lastRequest ?? {};
      const problem = signal?.aborted ? ` did not answer within ${TIMEOUT_SECONDS} s.` : `: ${describeError(error)}`;
      const failure = error instanceof SignOnError ? error : new SignOnError('provider_failed', url + problem);
      if (failure.reason !== 'invalid_code') noteFailure(TASK, failure, step);
      throw failure;
    }
  }
}
