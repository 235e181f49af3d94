import { SdkHttpError } from '@modelcontextprotocol/client';
import type { Account } from '@/lib/gateway/upstream-accounts';
import { succeeds } from '@/lib/util/async';
import { CONNECT_MS, type McpLink } from './link';
import { isInvalidParams } from './results';

const PAUSE_AFTER_FAILURE_MS = 1000;

export const hasLostSession = (error: unknown): boolean =>
  error instanceof SdkHttpError && [400, 404].includes(error.status) && !isInvalidParams(error);

/** A link that is opened when it is first needed, and again whenever it has been lost. */
export class UpstreamSession {
  /** The latest link, even while it is still connecting. */
  latest?: McpLink;
  /** Whether the server has forgotten what this session's earlier calls did, and the caller has not been told yet. */
  hasLostState = false;
  /** The account whose token all of its requests carry. */
  account?: Account;
  private link?: Promise<McpLink>;
  /** The latest `link` whose handshake has succeeded. */
  private opened?: Promise<McpLink>;
  private isClosed = false;
  private readonly requests = new Set<Promise<unknown>>();

  constructor(
    private readonly newLink: (account?: Account) => McpLink,
    /** Called whenever its last running request has ended. */
    private readonly onIdle: () => void = () => {},
  ) {}

  get isBusy(): boolean {
    return this.requests.size > 0;
  }

  /** The link, if it can be used at once. */
  openLink(account?: Account): McpLink | undefined {
    return this.link && this.link === this.opened && account === this.account ? this.latest : undefined;
  }

  connected(account?: Account): Promise<McpLink> {
    // One account must not go on with what another has begun.
    if (account !== this.account) this.retire();
    this.account = account;
    if (this.link) return this.link;
    const connecting = this.open();
    const forget = (): void => this.forget(connecting);
    connecting.then(
      ({ client }) => {
        client.onclose = forget;
        if (this.link === connecting) this.opened = connecting;
      },
      () => setTimeout(forget, PAUSE_AFTER_FAILURE_MS).unref(),
    );
    this.link = connecting;
    return connecting;
  }

  /** Counts the session as busy until the request has ended. */
  track<Result>(request: Promise<Result>): Promise<Result> {
    const end = (): void => {
      this.requests.delete(request);
      if (!this.isBusy) this.onIdle();
    };
    this.requests.add(request);
    request.then(end, end);
    return request;
  }

  /** Gives up a link whose session the server has forgotten. */
  abandon(link: McpLink): void {
    if (this.latest === link) this.link = undefined;
    // Closing now would fail its other requests before they get the same error and reconnect.
    setTimeout(() => void link.close(), CONNECT_MS).unref();
  }

  /** The requests that have begun finish on the old link, which is then ended. */
  retire(): void {
    const { link } = this;
    this.link = undefined;
    void succeeds(Promise.allSettled(this.requests).then(async () => (await link)?.end()));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.latest?.end();
  }

  private forget(link: Promise<McpLink>): void {
    if (this.link === link) this.link = undefined;
  }

  private async open(): Promise<McpLink> {
    if (this.isClosed) throw new Error('It has been removed.');
    this.hasLostState ||= Boolean(this.latest?.wasOpened);
    const link = this.newLink(this.account);
    this.latest = link;
    await link.open();
    return link;
  }
}
