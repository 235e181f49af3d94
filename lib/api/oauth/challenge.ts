import type { IncomingMessage } from 'node:http';

export const RESOURCE_METADATA_PATH = '/.well-known/oauth-protected-resource';
/** What a client in a web page needs before it has a token. None of these reads a cookie. */
export const OPEN_TO_OTHER_SITES = /^\/(\.well-known\/oauth-[\w/-]+|api\/auth\/oauth2\/(register|token|revoke))(\?|$)/;

const BAD_TOKEN =
  'The key or token is unknown, expired or revoked. Correct the Authorization header, or remove it and sign in.';

export const isMcpRequest = ({ url = '' }: IncomingMessage): boolean => /^\/mcp\/?(\?|$)/.test(url);

/** The address of this install, as the client knows it. The answer goes only to whoever sent these headers. */
export function originOf({ headers }: IncomingMessage, publicUrl: string | null | undefined): string {
  if (publicUrl) return publicUrl;
  const scheme = /^https\b/i.test(String(headers['x-forwarded-proto'])) ? 'https' : 'http';
  return URL.parse(`${scheme}://${headers.host}`)?.origin ?? 'http://localhost';
}

/** The `WWW-Authenticate` header with which `/mcp` tells a client where to learn how to sign in. */
export function mcpChallenge(request: IncomingMessage, publicUrl: string | null | undefined): string {
  const metadata = `resource_metadata="${originOf(request, publicUrl)}${RESOURCE_METADATA_PATH}/mcp"`;
  return request.headers.authorization
    ? `Bearer error="invalid_token", error_description="${BAD_TOKEN}", ${metadata}`
    : `Bearer ${metadata}`;
}
