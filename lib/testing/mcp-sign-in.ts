import type { OAuthClientProvider } from '@modelcontextprotocol/client';

export const CALLBACK = 'http://127.0.0.1:9/callback';

/** What an MCP client keeps about its sign-in. Both generations of the official client take it as `authProvider`. */
export class SignInState implements OAuthClientProvider {
  /** The page that the client would open in a browser. */
  opened?: URL;
  client?: Awaited<ReturnType<OAuthClientProvider['clientInformation']>>;
  saved?: Awaited<ReturnType<OAuthClientProvider['tokens']>>;
  private verifier = '';
  private discovered?: Parameters<NonNullable<OAuthClientProvider['saveDiscoveryState']>>[0];

  constructor(
    private readonly name = 'Test client',
    readonly redirectUrl = CALLBACK,
  ) {}

  get clientMetadata() {
    return { client_name: this.name, redirect_uris: [this.redirectUrl], token_endpoint_auth_method: 'none' };
  }

  clientInformation = () => this.client;
  tokens = () => this.saved;
  codeVerifier = () => this.verifier;
  discoveryState = () => this.discovered;

  saveClientInformation(client: typeof this.client): void {
    this.client = client;
  }

  saveTokens(tokens: typeof this.saved): void {
    this.saved = tokens;
  }

  saveCodeVerifier(verifier: string): void {
    this.verifier = verifier;
  }

  saveDiscoveryState(state: typeof this.discovered): void {
    this.discovered = state;
  }

  redirectToAuthorization(url: URL): void {
    this.opened = url;
  }

  invalidateCredentials(): void {
    this.saved = undefined;
  }
}

/** Opens a client's page as a signed-in person, and gives the address to which that leads. */
export async function openAs(headers: Record<string, string>, page: URL | string): Promise<URL> {
  const response = await fetch(page, { headers, redirect: 'manual' });
  const location = response.headers.get('location');
  if (!location) throw new Error(`${page} answered ${response.status}: ${await response.text()}`);
  return new URL(location, page);
}

/** Answers the consent page, and gives the address to which the browser is then sent. */
export async function consent(headers: Record<string, string>, page: URL | string, allow = true): Promise<URL> {
  const { origin, search } = await openAs(headers, page);
  const request = search.slice(1);
  const response = await fetch(`${origin}/api/v1/consent`, {
    method: 'POST',
    headers: { ...headers, origin, 'content-type': 'application/json' },
    body: JSON.stringify({ request, allow }),
  });
  const body = await response.json();
  if (!body.redirect_to) throw new Error(`${request} was refused: ${body.detail}`);
  return new URL(body.redirect_to);
}
