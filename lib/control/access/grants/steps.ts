// The steps of OAuth. The library does each of them. This file narrows what it is asked, and keeps the grants in step.

import { z } from 'zod';
import { SYSTEM } from '@/lib/domain/access/actor';
import { ACCESS_TOKEN_PREFIX, AUDIENCE } from '@/lib/domain/access/grant-tokens';
import { routes } from '@/lib/domain/console-routes';
import { change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import { hashSecret } from '@/lib/util/ids';
import type { Sessions } from '../sessions';
import { revokeGrants } from './grants';
import { CONSENT_PAGE, OAUTH_PATH, type OAuthRequest, SCOPES } from './provider';

/** Anyone may register, so only this many clients without a grant are kept. */
const MAX_UNUSED_CLIENTS = 1000;
const MAX_NAME_CHARS = 80;
const AUTH_METHODS = ['none', 'client_secret_basic', 'client_secret_post'] as const;
const AUTHORIZE_FIELDS = [
  'response_type',
  'client_id',
  'redirect_uri',
  'state',
  'code_challenge',
  'code_challenge_method',
];
const FORM = 'application/x-www-form-urlencoded';

type StepContext = Omit<ActorContext, 'actor'> & { sessions: Sessions };

/** A refusal in the form that OAuth clients read. */
export class OAuthError extends Error {
  constructor(
    readonly code: string,
    description: string,
  ) {
    super(description);
  }
}

/** A person decides by this name, so it may hold nothing that hides or reorders text. */
const plainName = (name?: string | null): string =>
  [...(name ?? '').replace(/[\p{C}\s]+/gu, ' ').trim()].slice(0, MAX_NAME_CHARS).join('') || 'MCP client';

/** Other fields are dropped, so the server never stores or fetches a logo, a key set or any other address. */
const registrationSchema = z.object({
  client_name: z.string().nullish().transform(plainName),
  redirect_uris: z
    .array(
      z
        .string()
        .max(500)
        .regex(/^[!-~]+$/, 'must be a URL in ASCII'),
    )
    .min(1)
    .max(10),
  token_endpoint_auth_method: z.enum(AUTH_METHODS).optional(),
});

function readRegistration(text: string): z.infer<typeof registrationSchema> {
  try {
    return registrationSchema.parse(JSON.parse(text));
  } catch (error) {
    const why = error instanceof z.ZodError ? z.prettifyError(error) : 'The body is not JSON.';
    throw new OAuthError('invalid_client_metadata', why);
  }
}

async function register({ db, sessions }: StepContext, request: OAuthRequest): Promise<Response> {
  const client = { ...readRegistration(request.text), grant_types: ['authorization_code', 'refresh_token'] };
  const headers = { 'content-type': 'application/json' };
  const response = await sessions.oauth.send('POST', 'register', { ...request, headers, text: JSON.stringify(client) });
  if (!response.ok) return response;
  const unused = { grants: { none: {} } };
  const surplus = await db.oauthClient.findMany({
    where: unused,
    orderBy: { createdAt: 'desc' },
    skip: MAX_UNUSED_CLIENTS,
    select: { id: true },
  });
  if (surplus.length)
    await db.oauthClient.deleteMany({ where: { ...unused, id: { in: surplus.map(({ id }) => id) } } });
  return response;
}

/** A client may name `/mcp` with any query, or the whole install, or nothing. */
function asksForMcp(params: URLSearchParams, origin: string): boolean {
  return params.getAll('resource').every((resource) => /^(\/mcp)?\/?(\?|$)/.test(resource.replace(origin, '')));
}

const redirect = (location: string): Response => new Response(null, { status: 302, headers: { location } });

async function authorize({ sessions }: StepContext, request: OAuthRequest): Promise<Response> {
  const given = new URLSearchParams(request.text);
  if (!asksForMcp(given, request.origin)) return redirect(`${CONSENT_PAGE}?error=invalid_target`);
  const query = new URLSearchParams([...given].filter(([name]) => AUTHORIZE_FIELDS.includes(name)));
  if (/%00/.test(String(query))) return redirect(`${CONSENT_PAGE}?error=invalid_request`);
  const headers = { cookie: request.headers.cookie ?? '' };
  // Signing in comes first, so that no visitor can be sent on to an address that a stranger has registered.
  if (!(await sessions.find(headers))) return redirect(routes.signIn(`${OAUTH_PATH}/authorize?${query}`));
  // The person is asked every time, since any program can use the id of a client that has no secret.
  const fixed = new URLSearchParams({ scope: SCOPES.join(' '), resource: AUDIENCE, prompt: 'consent' });
  return sessions.oauth.send('GET', 'authorize', { ...request, headers, text: `${query}&${fixed}` });
}

/** Sends a form that may hold a refresh token. If the library then ends that token, its grant ends too. */
async function sendForm(
  context: StepContext,
  step: 'token' | 'revoke',
  request: OAuthRequest,
  form: URLSearchParams,
): Promise<Response> {
  const { db, sessions } = context;
  const text = String(form);
  if (/%00/.test(text)) throw new OAuthError('invalid_request', 'A field holds a NUL character.');
  const token = form.get(step === 'token' ? 'refresh_token' : 'token');
  const find = () => (token ? db.oauthRefreshToken.findUnique({ where: { token: hashSecret(token) } }) : null);
  const before = await find();
  const { authorization } = request.headers;
  const headers = { 'content-type': FORM, ...(authorization && { authorization }) };
  const response = await sessions.oauth.send('POST', step, { ...request, headers, text });
  if (!before || (step === 'token' && response.ok)) return response;
  const after = await find();
  if (!after || (after.revoked && !after.rotatedAt)) {
    const cause = step === 'token' ? 'token_reused' : 'by_client';
    const where = { id: before.referenceId };
    await change({ ...context, actor: SYSTEM }, (work) => revokeGrants(work, where, cause), { isStop: true });
  }
  return response;
}

async function token(context: StepContext, request: OAuthRequest): Promise<Response> {
  const form = new URLSearchParams(request.text);
  if (!asksForMcp(form, request.origin))
    throw new OAuthError('invalid_target', `Tokens are only issued for ${request.origin}/mcp.`);
  // The code or refresh token already says what the new token is for.
  for (const name of ['resource', 'scope']) form.delete(name);
  const response = await sendForm(context, 'token', request, form);
  if (!response.ok) return response;
  const tokens = (await response.json()) as { access_token: string };
  return Response.json({ ...tokens, access_token: ACCESS_TOKEN_PREFIX + tokens.access_token });
}

const revoke = (context: StepContext, request: OAuthRequest): Promise<Response> =>
  sendForm(context, 'revoke', request, new URLSearchParams(request.text));

/** The library's metadata, without the routes and methods that are not served. */
async function serverMetadata({ sessions }: StepContext, { origin }: OAuthRequest): Promise<Response> {
  const all = Object.entries(await sessions.oauth.metadata(origin));
  return Response.json({
    ...Object.fromEntries(all.filter(([name]) => !/^(jwks|introspection|backchannel|dpop)_|_signing_alg_/.test(name))),
    token_endpoint_auth_methods_supported: AUTH_METHODS,
    revocation_endpoint_auth_methods_supported: AUTH_METHODS,
  });
}

const resourceMetadata = async (_: StepContext, { origin }: OAuthRequest): Promise<Response> =>
  Response.json({
    resource: `${origin}/mcp`,
    resource_name: 'SkillOps',
    authorization_servers: [origin],
    scopes_supported: ['mcp'],
    bearer_methods_supported: ['header'],
  });

export const oauthSteps = { resourceMetadata, serverMetadata, register, authorize, token, revoke };
