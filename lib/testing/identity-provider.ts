import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import Provider, { type ClientAuthMethod } from 'oidc-provider';

type Claims = Record<string, unknown>;

/** A person at the provider. `idToken` and `userinfo` are laid over the claims that the product usually sends. */
export interface Account {
  email: string;
  sub?: string;
  verified?: boolean;
  idToken?: Claims;
  userinfo?: Claims;
}

interface Product {
  /** Only a name in tokens, since every endpoint is on loopback. Unset, it is the loopback address too. */
  issuer?: string;
  claims(email: string, verified: boolean): { idToken: Claims; userinfo: Claims };
}

const TENANT = '11111111-2222-3333-4444-555555555555';
const inBoth = (claims: Claims) => ({ idToken: claims, userinfo: claims });

/** Where each product's documentation says that it puts the address, and its word on it. */
const PRODUCTS = {
  keycloak: { claims: (email, email_verified) => inBoth({ email, email_verified, preferred_username: 'user' }) },
  okta: {
    claims: (email, email_verified) => ({
      idToken: { email, preferred_username: email },
      userinfo: { email, email_verified, preferred_username: email },
    }),
  },
  entra: {
    issuer: `https://login.microsoftonline.com/${TENANT}/v2.0`,
    claims: (email, xms_edov) => ({
      idToken: { email, xms_edov, preferred_username: email, tid: TENANT },
      userinfo: { email },
    }),
  },
  google: {
    issuer: 'https://accounts.google.com',
    claims: (email, email_verified) =>
      inBoth({ email, email_verified, hd: email.endsWith('@gmail.com') ? undefined : email.split('@')[1] }),
  },
} satisfies Record<string, Product>;

export const ENDPOINTS = {
  discovery: '/.well-known/openid-configuration',
  token: '/token',
  keys: '/jwks',
  userinfo: '/me',
};

export const FAULTS = {
  hangs: () => {},
  'stalls in its answer': (response) => response.writeHead(200, { 'content-type': 'application/json' }).write('{'),
  'drops the connection': (response) => response.destroy(),
  'answers 503': (response) => response.writeHead(503).end('Back soon.'),
  'answers a page': (response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<h1>Hello</h1>'),
  'answers other JSON': (response) => response.writeHead(200, { 'content-type': 'application/json' }).end('{"a":1}'),
} satisfies Record<string, (response: ServerResponse) => unknown>;

interface Setup {
  product?: keyof typeof PRODUCTS;
  issuer?: string;
  authMethods?: ClientAuthMethod[];
  clientSecret?: string;
}

const CLIENT_ID = 'skillops';
/** It has characters that HTTP Basic must escape. */
const CLIENT_SECRET = 'se+cret:/%~';
const signingKey = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });

/** A real OpenID provider on loopback. It shows no form: whoever comes is signed in as `account`. */
export class IdentityProvider {
  /** With none, the person cancels at the provider. */
  account: Account | null = null;
  /** Answers in place of the provider, by path. */
  readonly faults = new Map<string, (response: ServerResponse) => unknown>();
  private readonly server = createServer((request, response) => void this.handle(request, response));
  private readonly accounts = new Map<string, Account>();
  private provider: Provider | undefined;

  static async start(): Promise<IdentityProvider> {
    const started = new IdentityProvider();
    await once(started.server.listen(0, '127.0.0.1'), 'listening');
    started.setUp('http://127.0.0.1');
    return started;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  get env(): Record<string, string> {
    return {
      SKILLOPS_OIDC_ISSUER: this.url,
      SKILLOPS_OIDC_CLIENT_ID: CLIENT_ID,
      SKILLOPS_OIDC_CLIENT_SECRET: CLIENT_SECRET,
    };
  }

  /** Registers the SkillOps server at `serverUrl` as the client, and forgets any earlier setup and faults. */
  setUp(serverUrl: string, setup: Setup = {}): void {
    const { authMethods = ['client_secret_post', 'client_secret_basic'], clientSecret = CLIENT_SECRET } = setup;
    const product: Product = PRODUCTS[setup.product ?? 'keycloak'];
    this.faults.clear();
    this.provider = new Provider(setup.issuer ?? product.issuer ?? this.url, {
      clients: [
        {
          client_id: CLIENT_ID,
          client_secret: clientSecret,
          redirect_uris: [`${serverUrl}/api/auth/callback/oidc`],
          token_endpoint_auth_method: authMethods[0],
        },
      ],
      clientAuthMethods: authMethods,
      jwks: { keys: [signingKey] },
      cookies: { keys: [randomUUID()] },
      features: { devInteractions: { enabled: false } },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      claims: {
        email: ['email', 'email_verified', 'xms_edov', 'hd'],
        profile: ['name', 'preferred_username', 'tid'],
        groups: ['groups'],
      },
      conformIdTokenClaims: false,
      findAccount: (_, sub) => ({
        accountId: sub,
        claims: (use) => {
          const account = this.accounts.get(sub) as Account;
          const place = use === 'id_token' ? 'idToken' : 'userinfo';
          const usual = product.claims(account.email, account.verified ?? true)[place];
          return { sub, name: 'A Person', ...usual, ...account[place] };
        },
      }),
    });
  }

  async stop(): Promise<void> {
    this.server.closeAllConnections();
    await once(this.server.close(), 'close');
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const { account } = this;
    const provider = this.provider as Provider;
    const { pathname } = new URL(request.url ?? '', this.url);
    const fault = this.faults.get(pathname);
    if (fault) return fault(response);
    // The provider forgets who was signed in, so that one browser can come as several people.
    request.headers.cookie = request.headers.cookie?.replace(/_session[^;]*;? ?/g, '');
    if (!pathname.startsWith('/interaction/')) return provider.callback()(request, response);
    if (!account) return provider.interactionFinished(request, response, { error: 'access_denied' });
    const accountId = account.sub ?? `id-of-${account.email}`;
    this.accounts.set(accountId, account);
    const grant = new provider.Grant({ accountId, clientId: CLIENT_ID });
    grant.addOIDCScope('openid email profile groups');
    const consent = { grantId: await grant.save() };
    return provider.interactionFinished(request, response, { login: { accountId }, consent });
  }
}
