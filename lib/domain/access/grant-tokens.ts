// The tokens of an MCP client that a person has signed in.

/** By these, a token is recognised and kept from upstream servers. */
export const ACCESS_TOKEN_PREFIX = 'sko_at_';
export const REFRESH_TOKEN_PREFIX = 'sko_rt_';

/** The audience of every access token. It is no URL, because one install can have several addresses. */
export const AUDIENCE = 'urn:skillops:mcp';

/** Revoking does not wait for expiry, so a token can be long-lived, and last through an outage of the database. */
export const ACCESS_TOKEN_SECONDS = 12 * 3600;
export const REFRESH_TOKEN_SECONDS = 30 * 24 * 3600;

/** A key may begin with the prefix by chance, but it has no dot. */
export const isAccessToken = (token: string): boolean => token.startsWith(ACCESS_TOKEN_PREFIX) && token.includes('.');
