import type { HttpBindings } from '@hono/node-server';
import type { Context, Hono } from 'hono';
import { OAUTH_PATH, OAuthError, oauthSteps } from '@/lib/control/access';
import { databaseUnavailable } from '@/lib/util/reasons';
import { addressOf } from '../credentials';
import { problemResponse } from '../refusals';
import { readBody } from '../request';
import type { ControlServices } from '../services';
import { OPEN_TO_OTHER_SITES, originOf, RESOURCE_METADATA_PATH } from './challenge';

type OAuthStep = (typeof oauthSteps)[keyof typeof oauthSteps];
type OAuthHttp = Context<{ Bindings: HttpBindings }>;

const MAX_BODY_BYTES = 2 ** 16;
const CORS_HEADERS = {
  'access-control-allow-origin': '*',
  'access-control-allow-methods': 'GET, POST',
  'access-control-allow-headers': 'authorization, content-type, mcp-protocol-version',
};

const oauthError = (status: number, error: string, description: string, headers?: Record<string, string>): Response =>
  Response.json({ error, error_description: description }, { status, headers });

/** Clients read only `error` and `error_description`, and the library leaves them out of some refusals. */
async function inOAuthForm(response: Response): Promise<Response> {
  const { status, headers } = response;
  if (status < 400) return response;
  const body = await response
    .clone()
    .json()
    .catch(() => ({}));
  if (body?.error) return response;
  const description = body?.detail ?? body?.message ?? 'The request failed.';
  const wait = headers.get('retry-after') ?? headers.get('x-retry-after');
  if (wait) return oauthError(status, 'temporarily_unavailable', description, { 'retry-after': wait });
  return oauthError(status, status < 500 ? 'invalid_request' : 'server_error', description);
}

async function runStep(
  services: ControlServices,
  step: OAuthStep,
  { req, env: { incoming } }: OAuthHttp,
): Promise<Response> {
  const { settings, revisions } = services;
  try {
    const isPost = req.method === 'POST';
    if (isPost && revisions.isUnresponsive) throw databaseUnavailable();
    return await step(services, {
      origin: originOf(incoming, settings.publicUrl),
      address: addressOf(incoming, settings),
      headers: req.header(),
      text: isPost ? (await readBody(incoming, MAX_BODY_BYTES)).toString() : new URL(req.url).search.slice(1),
    });
  } catch (error) {
    return error instanceof OAuthError ? oauthError(400, error.code, error.message) : problemResponse(error, incoming);
  }
}

/** The routes with which an MCP client finds out how to sign in, and does so. */
export function serveOAuth(api: Hono<{ Bindings: HttpBindings }>, services: ControlServices): void {
  const routes: [method: string, path: string, step: OAuthStep][] = [
    ['GET', RESOURCE_METADATA_PATH, oauthSteps.resourceMetadata],
    ['GET', `${RESOURCE_METADATA_PATH}/mcp`, oauthSteps.resourceMetadata],
    ['GET', '/.well-known/oauth-authorization-server', oauthSteps.serverMetadata],
    ['POST', `${OAUTH_PATH}/register`, oauthSteps.register],
    ['GET', `${OAUTH_PATH}/authorize`, oauthSteps.authorize],
    ['POST', `${OAUTH_PATH}/token`, oauthSteps.token],
    ['POST', `${OAUTH_PATH}/revoke`, oauthSteps.revoke],
  ];
  for (const [method, path, step] of routes) {
    const cors = OPEN_TO_OTHER_SITES.test(path) ? CORS_HEADERS : undefined;
    if (cors) api.options(path, () => new Response(null, { status: 204, headers: cors }));
    api.on(method, path, async (http) => {
      const response = await inOAuthForm(await runStep(services, step, http));
      for (const [name, value] of Object.entries({ ...cors, 'cache-control': 'no-store' }))
        response.headers.set(name, value);
      return response;
    });
  }
}
