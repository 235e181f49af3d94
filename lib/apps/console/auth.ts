import { focusManager } from '@tanstack/react-query';
import { ApiError, send } from './api';

const SIGN_IN_CODES: Record<number, string> = { 400: 'bad_credentials', 401: 'bad_credentials', 429: 'too_many_tries' };

export async function signIn(credentials: { email: string; password: string }): Promise<void> {
  try {
    await send({ method: 'POST', path: '/api/auth/sign-in/email', body: JSON.stringify(credentials) });
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    throw new ApiError(SIGN_IN_CODES[error.status] ?? error.code, error.status, error.message);
  }
}

/** A request that fails during a sign-out must not send the next person to this person's page. */
export let isSigningOut = false;

function setSigningOut(value: boolean): void {
  isSigningOut = value;
  // A page without the focus does not poll.
  focusManager.setFocused(value ? false : undefined);
}

export async function signOut(): Promise<void> {
  setSigningOut(true);
  await send({ method: 'POST', path: '/api/auth/sign-out', body: '{}' }).catch((error) => {
    setSigningOut(false);
    throw error;
  });
}

/** Gives the identity provider's address, from which the browser comes back to `callbackURL`. */
export async function startSingleSignOn(callbackURL: string): Promise<string> {
  const body = JSON.stringify({ provider: 'oidc', callbackURL, errorCallbackURL: `${location.origin}/sign-in` });
  const answer = await send({ method: 'POST', path: '/api/auth/sign-in/social', body }).catch((error: ApiError) => {
    throw error.status ? new ApiError(error.status === 429 ? 'too_many_tries' : 'no_provider', error.status) : error;
  });
  return (answer as { url: string }).url;
}
