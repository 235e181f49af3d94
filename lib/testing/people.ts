import type { Role } from '@/lib/domain/access/roles';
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

let browsers = 0;

/** Follows redirects and keeps cookies, on loopback alone. Each has its own address, for a server behind a proxy. */
export class Browser {
  private readonly cookies = new Map<string, string>();
  private readonly address = `10.0.${++browsers >> 8}.${browsers & 255}`;

  constructor(private readonly server: TestServer) {}

  get headers(): Record<string, string> {
    return { cookie: [...this.cookies.values()].join('; '), 'x-forwarded-for': this.address };
  }

  /** Presses "Use single sign-on". */
  startSignOn(fields: object = {}): Promise<Response> {
    const { url } = this.server;
    return this.send(`${url}/api/auth/sign-in/social`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', origin: url },
      body: JSON.stringify({ provider: 'oidc', callbackURL: '/traces', errorCallbackURL: '/sign-in', ...fields }),
    });
  }

  /** Follows redirects from `from`, and gives the first address whose path matches `until`, without opening it. */
  async follow(from: string | URL, until = /^\/(traces|sign-in)?$/): Promise<URL> {
    const url = new URL(from);
    if (until.test(url.pathname)) return url;
    const response = await this.send(url);
    const location = response.headers.get('location');
    if (!location) throw new Error(`${url} answered ${response.status}: ${await response.text()}`);
    return this.follow(new URL(location, url), until);
  }

  /** Goes through single sign-on. Gives the role that the person then has, or else the reason for the refusal. */
  async signOn(): Promise<string> {
    const started = await this.startSignOn();
    if (!started.ok) return `HTTP ${started.status}`;
    const { searchParams } = await this.follow((await started.json()).url);
    return (await this.server.api('GET', '/me', undefined, this.headers)).body.role ?? searchParams.get('error');
  }

  private async send(url: string | URL, init: RequestInit = {}): Promise<Response> {
    if (new URL(url).hostname !== '127.0.0.1') throw new Error(`${url} is not on loopback.`);
    const response = await fetch(url, { ...init, headers: { ...this.headers, ...init.headers }, redirect: 'manual' });
    for (const [pair = ''] of response.headers.getSetCookie().map((cookie) => cookie.split(';')))
      this.cookies.set(pair.slice(0, pair.indexOf('=')), pair);
    return response;
  }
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

/** A key whose role holds in one team. The team must exist. */
export async function addTeamKey(server: TestServer, team: string, role: Role): ReturnType<typeof addKey> {
  const { id, key } = (await server.api('POST', '/keys', { name: `${team} ${role}`, role, team })).body;
  return { id, key, headers: { authorization: `Bearer ${key}` } };
}

/** A person whose only role is in one team. The team must exist. */
export async function addMember(
  server: TestServer,
  team: string,
  role: Role,
  email: string,
): ReturnType<typeof addPerson> {
  const person = await addPerson(server, 'member', email);
  await server.api('PUT', `/teams/${encodeURIComponent(team)}/members/${person.id}`, { role });
  return person;
}
