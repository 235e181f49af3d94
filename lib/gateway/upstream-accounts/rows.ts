import type { Database, Row, Transaction } from '@/lib/platform/db';
import { DISCARDED, type Encryption } from '@/lib/platform/encryption';
import { withTimeout } from '@/lib/util/async';
import { newId } from '@/lib/util/ids';
import { type OAuthServer, type Registration, revoke, type Tokens } from './oauth';

/** Stands for the end user in the row of the account that an admin connected. No end user has an empty name. */
export const NO_USER = '';
const REVOKE_WAIT_MS = 3000;

export interface AccountParts {
  db: Database;
  encryption: Encryption;
  /** Where people reach this install. */
  baseUrl: string;
}

/** An account keeps its own copy of the registration, so that registering again does not break it. */
export interface AccountSecrets {
  registration: Registration;
  tokens: Tokens;
}

export const seal = (encryption: Encryption, value: object): string => encryption.encrypt(JSON.stringify(value));

/** Null if there is no value any more. It throws if this server lacks the key. */
export const unseal = <Value>(encryption: Encryption, sealed: string | null | undefined): Value | null =>
  !sealed || sealed === DISCARDED ? null : JSON.parse(encryption.decrypt(sealed));

/** The new row has a new id, by which each server sees that the old account is gone. */
export async function saveAccount(
  tx: Transaction,
  encryption: Encryption,
  row: Pick<Row.UpstreamAccount, 'server' | 'user' | 'connectedAt' | 'connectedBy'>,
  secrets: AccountSecrets,
): Promise<void> {
  await deleteAccounts(tx, { server: row.server, user: row.user });
  await tx.upstreamAccount.create({ data: { ...row, id: newId('acc'), sealed: seal(encryption, secrets) } });
}

/** Deletes accounts with their open links, and gives the accounts. Call it in a change, so that every server drops them. */
export async function deleteAccounts(
  tx: Transaction,
  where: { server: string; user?: string | { not: string } } | { user: string },
): Promise<Row.UpstreamAccount[]> {
  const rows = await tx.upstreamAccount.findMany({ where });
  await tx.upstreamAccount.deleteMany({ where });
  await tx.accountLink.deleteMany({ where });
  if ('server' in where && where.user === undefined)
    await tx.upstreamClient.deleteMany({ where: { id: where.server } });
  return rows;
}

/** Tells the authorization servers that these tokens are not needed. They are deleted here whatever the answer is. */
export async function revokeTokens(
  encryption: Encryption,
  rows: Row.UpstreamAccount[],
  serverOf: (name: string) => OAuthServer | undefined,
): Promise<void> {
  async function revokeEach(): Promise<void> {
    for (const { server, sealed } of rows)
      try {
        const secrets = unseal<AccountSecrets>(encryption, sealed);
        if (secrets) await revoke(serverOf(server), secrets.registration, secrets.tokens);
      } catch {
        // Nobody holds the token any more.
      }
  }
  await withTimeout(REVOKE_WAIT_MS, revokeEach());
}
