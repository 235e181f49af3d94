import { addressOf } from './credentials';
import { createControlHandlers } from './handlers';
import { serveOAuth } from './oauth/routes';
import { readBody } from './request';
import { type Api, addOperations, type HttpContext } from './routes';
import type { ControlServices } from './services';

/** Adds what a gateway does not answer itself: the other operations, signing in, and OAuth. */
export function addControlRoutes(api: Api, services: ControlServices): void {
  addOperations(api, services, createControlHandlers(services));
  async function forwardToAuth({ req: { url, method, raw }, env: { incoming } }: HttpContext): Promise<Response> {
    const body = method === 'POST' ? (await readBody(incoming)).toString() : undefined;
    return services.sessions.handle(
      new Request(url, { method, headers: raw.headers, body }),
      addressOf(incoming, services.settings),
    );
  }
  // better-auth has many more routes, and those would change accounts without an audit event.
  api.on('POST', ['/api/auth/sign-in/email', '/api/auth/sign-in/social', '/api/auth/sign-out'], forwardToAuth);
  api.get('/api/auth/callback/oidc', forwardToAuth);
  serveOAuth(api, services);
}
