// A link lets one person connect an account for one MCP server and one end user.

import type { Actor } from '@/lib/domain/access/actor';
import { ACCOUNT_PAGE, LINK_MINUTES, LINK_TOKEN_PREFIX } from '@/lib/domain/call/account-link';
import type { Database, Prisma, Row } from '@/lib/platform/db';
import { Refusal } from '@/lib/util/errors';
import { hashSecret, newSecret } from '@/lib/util/ids';
import { msg } from '@/lib/util/message';
import { addMs, MINUTE_MS } from '@/lib/util/time';
import { authorizationOf, exchangeCode, type OAuthServer, type Registration, register } from './oauth';
import type { AccountParts } from './rows';
import { type AccountSecrets, seal, unseal } from './rows';

/** After a link has expired, a person who has opened it still has this long to sign in. */
const SIGN_IN_MS = 15 * MINUTE_MS;

/** Who asked for a link for the server's own account, and where their console is. */
export interface AdminOfLink {
  actor: Actor;
  origin: string;
}

interface OpenSignIn {
  registration: Registration;
  state: string;
  codeVerifier: string;
}

export const linkGone = (): Refusal => new Refusal('link_gone', msg('mcp.link_gone'));

/** The token is in the fragment, which a browser sends to no server and so to no access log. */
export async function createLink(
  { db, baseUrl }: AccountParts,
  { admin, ...link }: { server: string; user: string; scope?: string; admin?: AdminOfLink },
): Promise<string> {
  const token = LINK_TOKEN_PREFIX + newSecret();
  const expiresAt = addMs(new Date(), LINK_MINUTES * MINUTE_MS);
  await db.accountLink.create({
    data: { ...link, id: hashSecret(token), expiresAt, admin: admin as Prisma.InputJsonObject | undefined },
  });
  return `${baseUrl}${ACCOUNT_PAGE}#${token}`;
}

export async function findLink(db: Database, by: { token: string } | { proof: string }): Promise<Row.AccountLink> {
  const where = 'token' in by ? { id: hashSecret(by.token) } : { proofHash: hashSecret(by.proof) };
  const link = await db.accountLink.findUnique({ where });
  if (!link || addMs(link.expiresAt, 'token' in by ? 0 : SIGN_IN_MS) < new Date()) throw linkGone();
  return link;
}

/** Only an admin's link looks for the authorization server again, so an MCP server cannot send users to another one. */
async function registrationFor(parts: AccountParts, link: Row.AccountLink, server: OAuthServer): Promise<Registration> {
  const { db, encryption, baseUrl } = parts;
  const [id, redirectUri] = [link.server, baseUrl + ACCOUNT_PAGE];
  const row = link.admin ? null : await db.upstreamClient.findUnique({ where: { id } });
  const known = unseal<Registration>(encryption, row?.sealed);
  const hasExpired = 1000 * (known?.client.client_secret_expires_at || Number.POSITIVE_INFINITY) < Date.now();
  if (known?.url === server.url && known.redirectUri === redirectUri && !hasExpired) return known;
  const registration = await register(server, redirectUri);
  const sealed = seal(encryption, registration);
  await db.upstreamClient.upsert({ where: { id }, create: { id, sealed }, update: { sealed } });
  return registration;
}

/**
 * The browser keeps `proof`, and needs it to finish. So it does not help to send `url` to someone else, who would then
 * sign in without having seen whose account this becomes.
 */
export async function startSignIn(
  parts: AccountParts,
  link: Row.AccountLink,
  server: OAuthServer,
): Promise<{ url: string; state: string; proof: string }> {
  const registration = await registrationFor(parts, link, server);
  const [state, proof] = [newSecret(), newSecret()];
  const { authorizationUrl, codeVerifier } = await authorizationOf(server, registration, state, link.scope);
  const sealed = seal(parts.encryption, { registration, state, codeVerifier } satisfies OpenSignIn);
  await parts.db.accountLink.updateMany({ where: { id: link.id }, data: { sealed, proofHash: hashSecret(proof) } });
  return { url: authorizationUrl.href, state, proof };
}

export async function finishSignIn(
  { db, encryption }: AccountParts,
  { id, proofHash, sealed }: Row.AccountLink,
  server: OAuthServer,
  answer: URLSearchParams,
): Promise<AccountSecrets> {
  const { registration, state, codeVerifier = '' } = unseal<OpenSignIn>(encryption, sealed) ?? {};
  if (registration?.url !== server.url || state !== answer.get('state')) throw linkGone();
  // If a code is sent twice, the authorization server may take back the tokens that it gave the first time.
  const taken = await db.accountLink.updateMany({ where: { id, proofHash }, data: { proofHash: null, sealed: null } });
  if (!taken.count) throw linkGone();
  return { registration, tokens: await exchangeCode(server, registration, codeVerifier, answer) };
}

export const removeExpiredLinks = (db: Database, now: Date): Promise<unknown> =>
  db.accountLink.deleteMany({ where: { expiresAt: { lt: addMs(now, -SIGN_IN_MS) } } });
