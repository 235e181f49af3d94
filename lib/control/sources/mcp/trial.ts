import { ACCOUNT_PAGE } from '@/lib/domain/call/account-link';
import type { McpAddress } from '@/lib/domain/skill/mcp-server';
import { type McpConnection, type McpServers, NotAuthorized, readOffer, type ServerOffer } from '@/lib/gateway';
import { AccountRequired, discover } from '@/lib/gateway/upstream-accounts';
import { excerptOf } from '@/lib/platform/responses';
import { succeeds } from '@/lib/util/async';
import { MessageError, messageOf, Refusal } from '@/lib/util/errors';
import { type Localizable, msg } from '@/lib/util/message';
import { fieldRefusal } from '@/lib/util/reasons';

/** The server answered 401, and has an authorization server. */
export class NeedsOAuth extends Refusal {
  constructor() {
    super('upstream_failed', msg('mcp.needs_oauth'), [{ path: 'oauth.account', message: msg('mcp.needs_oauth') }]);
  }
}

/** An error of the authorization server, as a person may read it. */
export function oauthCauseOf(error: unknown, connection: McpConnection): Localizable {
  if (error instanceof MessageError) return error.reason;
  const { cause } = Object(error);
  return excerptOf(connection.masker('log').text(messageOf(error) + (cause ? `: ${messageOf(cause)}` : '')), []);
}

const notAdded = (cause: Localizable): Refusal => new Refusal('upstream_failed', msg('mcp.not_added', { cause }));

async function checkOAuth(trial: McpConnection, baseUrl: string): Promise<void> {
  const { metadata } = await (async () => discover(trial.httpTarget()))().catch((error) =>
    Promise.reject(notAdded(oauthCauseOf(error, trial))),
  );
  if (!metadata.registration_endpoint && !trial.address.oauth?.client_id)
    throw fieldRefusal('oauth.client_id', msg('mcp.needs_client_id', { redirect: baseUrl + ACCOUNT_PAGE }));
}

/** Reads what an address offers before it is stored. Null if that must wait until an admin has connected an account. */
export async function tryAddress(
  servers: McpServers,
  name: string,
  address: McpAddress,
  team: string | null,
): Promise<ServerOffer | null> {
  const { encryption, baseUrl = '' } = servers.accounts ?? {};
  if (address.oauth && encryption?.problem) throw new Refusal('conflict', encryption.problem);
  const trial = servers.trial(name, address, team);
  try {
    if (address.oauth) await checkOAuth(trial, baseUrl);
    return await readOffer(trial);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    if (error instanceof AccountRequired) return null;
    // With an `Authorization` of its own, the likely cause is a wrong token.
    const hasToken = Object.keys(address.headers).some((header) => /^authorization$/i.test(header));
    if (error instanceof NotAuthorized && !hasToken && (await succeeds(discover(trial.httpTarget()))))
      throw new NeedsOAuth();
    throw notAdded(messageOf(error));
  } finally {
    await trial.close();
  }
}
