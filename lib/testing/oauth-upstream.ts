import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import {
  createMcpHandler,
  Server as McpServer,
  type Transport,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import Provider, { type ClientMetadata } from 'oidc-provider';
import type { TestServer } from './server';

const urlOf = (server: Server): string => `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

/**
 * An MCP server that needs OAuth, and its real authorization server, both on loopback. `/mcp` keeps sessions, `/sse`
 * speaks the older transport, and any other path is a resource of its own that keeps none. Refresh tokens rotate, and
 * using one twice ends its grant.
 */
export class OAuthUpstream {
  /** Whoever comes to sign in is this account. With none, the person cancels. `outsider` always gets 403. */
  account: string | null = 'admin';
  tokenSeconds = 600;
  isTokenEndpointDown = false;
  /** A scope that tool calls need, beyond `notes`. */
  neededScope = '';
  readonly grants: string[] = [];
  /** Each request to the MCP server. */
  readonly seen: { path: string; token: string; account?: string; session: string | null }[] = [];
  /** Tokens that the MCP server refuses, though they are valid. */
  readonly refused = new Set<string>();
  provider!: Provider;
  /** Adds to what each new session offers. */
  extend?: (server: McpServer) => void;
  private readonly authorization = createServer((request, response) => void this.authorize(request, response));
  private readonly resource = createServer(
    getRequestListener((request, env) => this.serve(request, env as HttpBindings), { overrideGlobalObjects: false }),
  );
  private readonly sessions = new Map<string, WebStandardStreamableHTTPServerTransport>();
  private readonly streams = new Map<string | null, SSEServerTransport>();
  private readonly stateless = createMcpHandler(() => this.newServer());

  static async start(clients: ClientMetadata[] = []): Promise<OAuthUpstream> {
    const upstream = new OAuthUpstream();
    for (const server of [upstream.authorization, upstream.resource])
      await once(server.listen(0, '127.0.0.1'), 'listening');
    upstream.setUp(clients);
    return upstream;
  }

  url(path = '/mcp'): string {
    return urlOf(this.resource) + path;
  }

  /** Follows the redirects of a sign-in as a browser would, and gives the address that they end at. */
  async signIn(start: string, account: string | null): Promise<URL> {
    this.account = account;
    const cookies: string[] = [];
    let url = new URL(start);
    while (url.origin === urlOf(this.authorization)) {
      const response = await fetch(url, { redirect: 'manual', headers: { cookie: cookies.join('; ') } });
      cookies.unshift(...response.headers.getSetCookie().map((cookie) => cookie.split(';')[0] ?? ''));
      const location = response.headers.get('location');
      if (!location) throw new Error(await response.text());
      url = new URL(location, url);
    }
    return url;
  }

  /** Does what the page of an account link does. `text` holds the link. */
  async connect(server: TestServer, text: string, account: string): Promise<{ console_url: string | null }> {
    const step = async (name: string, body: object) =>
      (await server.api('POST', `/account-links/${name}`, body, {})).body;
    const { url, proof } = await step('start', { token: /\/connect-account#([\w-]+)/.exec(text)?.[1] });
    return step('finish', { proof, query: (await this.signIn(url, account)).search });
  }

  /** As when the person takes access back at the authorization server. */
  async endGrantOf(account: string): Promise<void> {
    const token = this.seen.findLast((one) => one.account === account)?.token ?? '';
    const { grantId = '' } = (await this.provider.AccessToken.find(token)) ?? {};
    await (await this.provider.Grant.find(grantId))?.destroy();
    this.refused.add(token);
  }

  stop(): void {
    for (const server of [this.authorization, this.resource]) server.close().closeAllConnections();
  }

  /** Given clients of its own, it lets no other register. */
  private setUp(clients: ClientMetadata[]): void {
    const key = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ format: 'jwk' });
    this.provider = new Provider(urlOf(this.authorization), {
      clients,
      clientDefaults: { id_token_signed_response_alg: 'ES256' },
      jwks: { keys: [key] },
      cookies: { keys: [randomUUID()] },
      pkce: { methods: ['S256'], required: () => true },
      rotateRefreshToken: true,
      ttl: { AccessToken: () => this.tokenSeconds, Grant: 600, Interaction: 600, RefreshToken: 600, Session: 600 },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub }) }),
      features: {
        devInteractions: { enabled: false },
        registration: { enabled: !clients.length },
        revocation: { enabled: true },
        resourceIndicators: {
          enabled: true,
          getResourceServerInfo: (_, audience) => ({ scope: 'notes more', audience }),
        },
      },
    });
    this.provider.on('grant.success', ({ oidc }) => this.grants.push(String(oidc.params?.grant_type)));
  }

  private async authorize(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const { provider, account: accountId } = this;
    if (request.url === '/token' && this.isTokenEndpointDown) return response.writeHead(503).end('Back soon.');
    // The provider forgets who was signed in, so that one browser can come as several people.
    request.headers.cookie = request.headers.cookie?.replace(/_session[^;]*;? ?/g, '');
    if (!request.url?.startsWith('/interaction/')) return provider.callback()(request, response);
    if (!accountId) return provider.interactionFinished(request, response, { error: 'access_denied' });
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId, clientId: String(params.client_id) });
    grant.addOIDCScope('offline_access');
    grant.addResourceScope(String(params.resource), String(params.scope));
    const consent = { grantId: await grant.save() };
    return provider.interactionFinished(request, response, { login: { accountId }, consent });
  }

  private newServer(): McpServer {
    const server = new McpServer({ name: 'notes', version: '1' }, { capabilities: { tools: {} } });
    const tool = { name: 'whoami', inputSchema: { type: 'object' as const }, annotations: { readOnlyHint: true } };
    server.setRequestHandler('tools/list', () => ({ tools: [{ ...tool, description: 'Says who is signed in.' }] }));
    server.setRequestHandler('tools/call', ({ params }, { http }) => {
      const { clientId: account, token } = http?.authInfo ?? {};
      if (params.arguments?.fail) throw new Error(`Not with ${token}.`);
      return { content: [], structuredContent: { account, token } };
    });
    this.extend?.(server);
    return server;
  }

  private async serve(request: Request, { incoming, outgoing }: HttpBindings): Promise<Response> {
    const { pathname: path, searchParams } = new URL(request.url);
    const stream = this.streams.get(searchParams.get('sessionId'));
    // As with a web framework's routes, a wrong method is refused before the token is looked at.
    if (path === '/sse' && request.method === 'POST' && !stream) return new Response(null, { status: 405 });
    if (path.startsWith('/metadata/'))
      return Response.json({
        resource: this.url(path.slice('/metadata'.length)),
        authorization_servers: [urlOf(this.authorization)],
        scopes_supported: ['notes'],
      });
    const token = request.headers.get('authorization')?.replace('Bearer ', '') ?? '';
    const found = await this.provider.AccessToken.find(token);
    const session = request.headers.get('mcp-session-id');
    this.seen.push({ path, token, account: found?.accountId, session });
    const challenge = (status: number, text: string) =>
      new Response(null, { status, headers: { 'www-authenticate': `Bearer ${text}` } });
    if (!found || found.isExpired || found.aud !== this.url(path) || this.refused.has(token))
      return challenge(401, `resource_metadata="${this.url(`/metadata${path}`)}"`);
    if (found.accountId === 'outsider') return new Response(null, { status: 403 });
    if (this.neededScope && !found.scopes.has(this.neededScope))
      return challenge(403, `error="insufficient_scope", scope="${this.neededScope}"`);
    const options = { authInfo: { token, clientId: found.accountId, scopes: [] } };
    if (path === '/sse') {
      const transport = stream ?? new SSEServerTransport(path, outgoing);
      this.streams.set(transport.sessionId, transport);
      if (stream) await stream.handlePostMessage(Object.assign(incoming, { auth: options.authInfo }), outgoing);
      else await this.newServer().connect(transport as Transport);
      return RESPONSE_ALREADY_SENT;
    }
    if (path !== '/mcp') return this.stateless.fetch(request, options);
    if (session)
      return this.sessions.get(session)?.handleRequest(request, options) ?? new Response(null, { status: 404 });
    const transport: WebStandardStreamableHTTPServerTransport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void this.sessions.set(id, transport),
    });
    await this.newServer().connect(transport);
    return transport.handleRequest(request, options);
  }
}
