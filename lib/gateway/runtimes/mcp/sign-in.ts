import { LINK_MINUTES } from '@/lib/domain/call/account-link';
import type { SessionOwner } from '@/lib/domain/call/session-owner';
import type { McpAddress } from '@/lib/domain/skill/mcp-server';
import { type Account, AccountRequired, type Accounts, NO_USER, TokenRefused } from '@/lib/gateway/upstream-accounts';
import { findCause } from '@/lib/util/errors';
import { isObject } from '@/lib/util/json';
import type { RunResult } from '../handler-protocol';
import { failure, userRequired } from '../run-results';

const NO_END_USER =
  "This skill uses the end user's own account, and the call names no end user. Send `user` or the header SkillOps-User.";
const NOT_IN_A_TRIAL =
  "This skill uses the end user's own account, which a trial or scenario cannot borrow. Try it as yourself, or mock it.";
const ASK_USER =
  'That skill was not run. Show the user the link exactly as it is, and do not open it yourself. Call again when they say that they have connected.';

/** None of these is the skill's fault, so none is retried, falls back or counts for the breaker. */
export function refusalOf({ by, message }: AccountRequired): RunResult {
  if (by === 'admin')
    return failure('threw', message, { errorClass: 'denied', reason: 'SERVER_NOT_CONNECTED', started: false });
  return by === 'user'
    ? failure('no_account', message, { reason: 'ACCOUNT_REQUIRED', hint: ASK_USER, started: false })
    : userRequired(message);
}

/** Chooses the account for each request to a server that needs OAuth. */
export class SignIn {
  constructor(
    readonly accounts: Accounts,
    private readonly server: string,
    private readonly oauth: NonNullable<McpAddress['oauth']>,
  ) {}

  /** A request with no owner is SkillOps's own. It has the admin's account, which never stands in for an end user's. */
  async withAccount<Result>(owner: SessionOwner | undefined, send: (account: Account) => Promise<Result>) {
    const user = owner && this.oauth.account === 'per_user' ? owner.user || null : NO_USER;
    if (user === null) throw new AccountRequired('agent', NO_END_USER);
    if (user !== NO_USER && owner?.isPretended) throw new AccountRequired('agent', NOT_IN_A_TRIAL);
    const account = await this.accounts.find(user);
    if (!account) throw await this.required(user);
    try {
      const result = await send(account);
      return Array.isArray(result) || isObject(result) ? account.masker.hide(result) : result;
    } catch (error) {
      const refusal = findCause(error, TokenRefused);
      if (refusal) throw await this.required(user, refusal.scope);
      // A server may quote the token in its error.
      if (error instanceof Error && account.masker.mayHide(error.message))
        error.message = account.masker.hide(error.message);
      if (error instanceof Error && 'data' in error) Reflect.set(error, 'data', account.masker.hide(error.data));
      throw error;
    }
  }

  private async required(user: string, scope?: string): Promise<AccountRequired> {
    const { server, accounts, oauth } = this;
    // Only an admin can widen the scopes that an admin chose.
    if (scope !== undefined && (user === NO_USER || oauth.scope))
      return new AccountRequired(
        'admin',
        `The MCP server ${server} asks for the OAuth scopes "${scope}". An admin must give them in its address, and the account must be connected again.`,
      );
    if (user === NO_USER)
      return new AccountRequired(
        'admin',
        `An admin must connect an account for the MCP server ${server}, under Connect.`,
      );
    const link = await accounts.linkFor(user, scope);
    return new AccountRequired(
      'user',
      `The user must connect their ${server} account first. This link is only for them, and expires within ${LINK_MINUTES} minutes: ${link}`,
    );
  }
}
