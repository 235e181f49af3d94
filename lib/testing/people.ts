import type { Role } from '@/lib/core/roles';
import type { TestServer } from './server';

export const PASSWORD = 'a long enough password';

export const tokenOf = (link: string): string => new URL(link.trim()).hash.slice(1);

export function signIn(
  server: TestServer,
  email: string,
  password = PASSWORD,
  headers: Record<string, string> = {},
): Promise<Response> {
  return fetch(`${server.url}/api/auth/sign-in/email`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', origin: server.url, ...headers },
    body: JSON.stringify({ email, password }),
  });
}

/** Invites a person, lets them join and signs them in. */
export async function addPerson(
  server: TestServer,
  role: Role,
  email: string,
): Promise<{ id: string; headers: { cookie: string } }> {
  const { url } = (await server.api('POST', '/invitations', { role })).body;
  const { id } = (
    await server.api('POST', '/join', { token: tokenOf(url), name: email, email, password: PASSWORD }, {})
  ).body;
  const cookie = (await signIn(server, email)).headers.get('set-cookie')?.split(';')[0] ?? '';
  return { id, headers: { cookie } };
}

export async function addKey(
  server: TestServer,
  role: Role,
  by?: Record<string, string>,
): Promise<{ id: string; key: string; headers: { authorization: string } }> {
  const { id, key } = (await server.api('POST', '/keys', { name: `${role} key`, role }, by)).body;
  return { id, key, headers: { authorization: `Bearer ${key}` } };
}
