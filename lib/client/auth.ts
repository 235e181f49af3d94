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

export async function signOut(): Promise<void> {
  await send({ method: 'POST', path: '/api/auth/sign-out', body: '{}' });
}
