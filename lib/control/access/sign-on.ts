import { type BetterAuthPlugin, generateState, parseState } from 'better-auth';
import { APIError, createAuthEndpoint } from 'better-auth/api';
import { setSessionCookie } from 'better-auth/cookies';
import { z } from 'zod';
import type { ActorContext } from '@/lib/platform/context';
import { causeOf, log } from '@/lib/platform/log';
import type { OidcSettings } from '@/lib/platform/settings';
import { succeeds } from '@/lib/util/async';
import { newSecret } from '@/lib/util/ids';
import { SignOnError } from './claims';
import { signOnPerson } from './identities';
import { OidcClient } from './oidc-client';

const CHECK_MS = 60_000;
const MAX_LOGGED_CHARS = 500;

/** Return URLs are kept in a cookie, and browsers drop cookies over 4 KB. A longer URL is replaced by the default. */
const returnUrl = (maxBytes: number) =>
  z
    .string()
    .refine((url) => Buffer.byteLength(JSON.stringify(url)) <= maxBytes)
    .optional()
    .catch(undefined);
const startSchema = z.object({
  provider: z.literal('oidc'),
  callbackURL: returnUrl(1200),
  errorCallbackURL: returnUrl(200),
});
const callbackSchema = z.object({ code: z.string(), iss: z.string(), state: z.string() }).partial().loose();

/** Logs the cause on one line, whatever the provider or the visitor put in it, and gives the reason for the page. */
function logRefusal(error: unknown): string {
  const cause = error instanceof SignOnError ? error.message : causeOf(error);
  log.warn(`A single sign-on was refused: ${cause.replace(/\p{Cc}/gu, ' ').slice(0, MAX_LOGGED_CHARS)}`);
  return error instanceof SignOnError ? error.reason : 'internal_server_error';
}

/**
 * Replaces better-auth's two routes for signing in through a provider. Its own plugin makes every request wait for the
 * provider at start, sets no timeouts, and does not say why a sign-on failed.
 */
export function singleSignOn(
  context: Omit<ActorContext, 'actor'>,
  baseUrl: string,
  settings: OidcSettings,
): BetterAuthPlugin {
  const newClient = () => new OidcClient(settings, `${baseUrl}/api/auth/callback/oidc`);
  // This tells the operator of an outage, and of its end, even if nobody tries to sign in.
  const check = () => void succeeds(newClient().discover());
  check();
  setInterval(check, CHECK_MS).unref();

  const signInSocial = createAuthEndpoint('/sign-in/social', { method: 'POST', body: startSchema }, async (request) => {
    const client = newClient();
    await client.discover().catch((error) => {
      throw new APIError('BAD_GATEWAY', { code: logRefusal(error), message: 'The identity provider does not work' });
    });
    const nonce = newSecret();
    const url = await client.authorizationUrl({ ...(await generateState(request, { idTokenNonce: nonce })), nonce });
    request.setHeader('location', url);
    return request.json({ url, redirect: true });
  });

  const callbackOAuth = createAuthEndpoint(
    '/callback/:id',
    { method: 'GET', query: callbackSchema },
    async (request) => {
      let errorUrl = '/sign-in';
      let destination: string;
      try {
        const attempt = await parseState(request).catch(() => {
          throw new SignOnError(
            'state_mismatch',
            `it began over 10 minutes ago, in another browser, or at another address than ${baseUrl} (SKILLOPS_PUBLIC_URL).`,
          );
        });
        errorUrl = attempt.errorURL ?? errorUrl;
        const { code, iss, error, error_description: description } = request.query;
        if (error || !code)
          throw new SignOnError('access_denied', `the provider answered ${error ?? 'no code'}. ${description ?? ''}`);
        const checks = { nonce: String(attempt.idTokenNonce), codeVerifier: attempt.codeVerifier };
        const user = await signOnPerson(context, settings, await newClient().redeem({ code, iss }, checks));
        const session = await request.context.internalAdapter.createSession(user.id);
        await setSessionCookie(request, { user, session });
        destination = attempt.callbackURL;
      } catch (error) {
        const url = new URL(errorUrl, baseUrl);
        url.searchParams.set('error', logRefusal(error));
        destination = url.href;
      }
      throw request.redirect(destination);
    },
  );

  return { id: 'single-sign-on', endpoints: { signInSocial, callbackOAuth } };
}
