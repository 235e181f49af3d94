// The requests to an MCP server's authorization server. The protocol itself is the MCP SDK's.

import {
  type AuthorizationServerMetadata,
  assertSecureTokenEndpoint,
  checkResourceAllowed,
  computeScopeUnion,
  discoverOAuthServerInfo,
  exchangeAuthorization,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientInformationMixed,
  type OAuthTokens,
  refreshAuthorization,
  registerClient,
  resolveClientMetadata,
  selectClientAuthMethod,
  startAuthorization,
  validateAuthorizationResponseIssuer,
} from '@modelcontextprotocol/client';
import * as openid from 'openid-client';
import { readAtMost } from '@/lib/platform/responses';
import { MessageError } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';

export const OAUTH_REQUEST_MS = 15_000;
const MAX_ANSWER_BYTES = 2 ** 18;

/** An MCP server's address, with its secrets filled in. */
export interface OAuthServer {
  url: string;
  headers: [string, string][];
  clientId?: string;
  clientSecret?: string;
  scope?: string;
}

interface Discovery {
  /** The MCP server's URL. Its tokens are sent to no other. */
  url: string;
  metadata: AuthorizationServerMetadata;
  resource?: string;
  scope?: string;
}

/** SkillOps as a client of one authorization server. */
export interface Registration extends Discovery {
  redirectUri: string;
  /** A secret that an admin gave is not copied here, so that it can be replaced. */
  client: OAuthClientInformationMixed;
}

export interface Tokens {
  access: string;
  refresh?: string;
  scope?: string;
  /** In milliseconds since 1970. */
  issuedAt: number;
  expiresAt?: number;
}

const fetchFn: FetchLike = async (url, init) => {
  const response = await fetch(url, { ...init, signal: AbortSignal.timeout(OAUTH_REQUEST_MS) });
  if (!response.body) return response;
  const { text, isWhole } = await readAtMost(response, MAX_ANSWER_BYTES);
  if (!isWhole) throw new Error(`The answer of ${new URL(url).host} is too large.`);
  // The SDK's error has no status, and an error that may pass must not be taken for the end of an account.
  if (init?.method === 'POST' && (response.status === 429 || response.status >= 500))
    throw new Error(`${new URL(url).host} answered ${response.status}.`);
  return new Response(text, response);
};

/** The answer to a request with no token says where the server's metadata is, and which scopes it wants. */
async function challengeOf(
  server: OAuthServer,
  method = 'POST',
): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
  const { url, headers } = server;
  const response = await fetch(url, {
    method,
    headers: [...headers, ['content-type', 'application/json'], ['accept', 'application/json, text/event-stream']],
    body: method === 'POST' ? JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' }) : undefined,
    redirect: 'manual',
    signal: AbortSignal.timeout(OAUTH_REQUEST_MS),
  });
  await response.body?.cancel();
  // A server with only the older SSE transport may refuse a POST before it looks for a token.
  const mayBeSse = method === 'POST' && [400, 404, 405].includes(response.status);
  return mayBeSse ? challengeOf(server, 'GET') : extractWWWAuthenticateParams(response);
}

export async function discover(server: OAuthServer): Promise<Discovery> {
  const { url } = server;
  const { resourceMetadataUrl, scope } = await challengeOf(server);
  const found = await discoverOAuthServerInfo(url, { resourceMetadataUrl, fetchFn });
  const { authorizationServerMetadata: metadata, resourceMetadata: { resource, scopes_supported } = {} } = found;
  if (!metadata || !/^https?:/i.test(metadata.authorization_endpoint)) throw new MessageError(msg('mcp.no_oauth'));
  // Otherwise a server could ask for a token that is meant for another.
  if (resource && !checkResourceAllowed({ requestedResource: url, configuredResource: resource }))
    throw new MessageError(msg('mcp.other_resource', { resource }));
  assertSecureTokenEndpoint(metadata.token_endpoint);
  return { url, metadata, resource, scope: scope ?? scopes_supported?.join(' ') };
}

function scopeOf(server: OAuthServer, { scope, metadata }: Discovery, more?: string | null): string | undefined {
  if (server.scope) return server.scope;
  const wanted = computeScopeUnion(scope, more ?? undefined);
  // An OpenID provider gives a refresh token only with this scope.
  const isOffered = metadata.scopes_supported?.includes('offline_access');
  return wanted && isOffered ? computeScopeUnion(wanted, 'offline_access') : wanted;
}

export async function register(server: OAuthServer, redirectUri: string): Promise<Registration> {
  const discovery = await discover(server);
  const { metadata } = discovery;
  if (server.clientId) return { ...discovery, redirectUri, client: { client_id: server.clientId } };
  const methods = metadata.token_endpoint_auth_methods_supported;
  const clientMetadata = resolveClientMetadata({
    redirectUrl: redirectUri,
    clientMetadata: {
      client_name: 'SkillOps',
      redirect_uris: [redirectUri],
      response_types: ['code'],
      token_endpoint_auth_method: methods && selectClientAuthMethod({ client_id: '', client_secret: '' }, methods),
    },
  });
  const client = await registerClient(metadata.issuer, { metadata, clientMetadata, fetchFn });
  return { ...discovery, redirectUri, client };
}

function clientOf(server: OAuthServer | undefined, { url, client }: Registration): OAuthClientInformationMixed {
  const isGiven = server?.url === url && server.clientId === client.client_id;
  return isGiven ? { ...client, client_secret: server.clientSecret } : client;
}

function optionsOf(server: OAuthServer, registration: Registration) {
  const { metadata, resource } = registration;
  return { metadata, resource, clientInformation: clientOf(server, registration), fetchFn };
}

function tokensOf({ access_token, refresh_token, scope, expires_in }: OAuthTokens): Tokens {
  const issuedAt = Date.now();
  const expiresAt = expires_in ? issuedAt + 1000 * expires_in : undefined;
  return { access: access_token, refresh: refresh_token, scope, issuedAt, expiresAt };
}

export const authorizationOf = (server: OAuthServer, registration: Registration, state: string, more: string | null) =>
  startAuthorization(registration.metadata.issuer, {
    ...optionsOf(server, registration),
    redirectUrl: registration.redirectUri,
    scope: scopeOf(server, registration, more),
    state,
  });

/** `answer` is the query with which the authorization server sent the person back. */
export async function exchangeCode(
  server: OAuthServer,
  registration: Registration,
  codeVerifier: string,
  answer: URLSearchParams,
): Promise<Tokens> {
  const { metadata, redirectUri } = registration;
  const [authorizationCode, iss] = [answer.get('code'), answer.get('iss') ?? undefined];
  if (!authorizationCode) {
    validateAuthorizationResponseIssuer({ iss, expectedIssuer: metadata.issuer, issParameterSupported: false });
    const cause = (answer.get('error_description') ?? answer.get('error') ?? '').slice(0, 300);
    throw new MessageError(
      answer.get('error') === 'access_denied' ? msg('mcp.access_denied') : msg('mcp.no_code', { cause }),
    );
  }
  const options = { ...optionsOf(server, registration), authorizationCode, iss, codeVerifier, redirectUri };
  return tokensOf(await exchangeAuthorization(metadata.issuer, options));
}

export async function refresh(server: OAuthServer, registration: Registration, old: Tokens): Promise<Tokens> {
  const options = { ...optionsOf(server, registration), refreshToken: old.refresh ?? '' };
  const tokens = tokensOf(await refreshAuthorization(registration.metadata.issuer, options));
  return { ...tokens, refresh: tokens.refresh ?? old.refresh, scope: tokens.scope ?? old.scope };
}

/** The MCP SDK cannot revoke a token, and leaves the endpoint for that out of an OpenID provider's metadata. */
export async function revoke(server: OAuthServer | undefined, registration: Registration, tokens: Tokens) {
  const metadata = registration.metadata as openid.ServerMetadata;
  const client = clientOf(server, registration);
  const method = selectClientAuthMethod(client, metadata.token_endpoint_auth_methods_supported ?? []);
  const authentication = {
    none: openid.None,
    client_secret_post: openid.ClientSecretPost,
    client_secret_basic: openid.ClientSecretBasic,
  }[method](client.client_secret);
  const secureFetch: openid.CustomFetch = (url, init) => fetchFn(assertSecureTokenEndpoint(url), init as RequestInit);
  const options = { execute: [openid.allowInsecureRequests], [openid.customFetch]: secureFetch };
  const config = metadata.revocation_endpoint
    ? new openid.Configuration(metadata, client.client_id, {}, authentication)
    : await openid.discovery(new URL(metadata.issuer), client.client_id, {}, authentication, options);
  // `secureFetch` allows plain HTTP only on loopback.
  openid.allowInsecureRequests(config);
  config[openid.customFetch] = secureFetch;
  await openid.tokenRevocation(config, tokens.refresh ?? tokens.access);
}
