import { afterAll, beforeAll, expect, it } from 'vitest';
import { IdentityProvider } from '@/lib/testing/identity-provider';
import { addTeamKey, Browser, PASSWORD, signIn, tokenOf } from '@/lib/testing/people';
import { startServer, type TestServer } from '@/lib/testing/server';
import { claimedGroups } from '../claims';

let provider: IdentityProvider;
let server: TestServer;
const mapGroup = (team, group, role) =>
  server.api('PUT', `/teams/${team}/groups/${encodeURIComponent(group)}`, { role });
beforeAll(async () => {
  provider = await IdentityProvider.start();
  const env = { SKILLOPS_OIDC_DOMAINS: 'staff.example', SKILLOPS_OIDC_SCOPES: 'groups', SKILLOPS_BEHIND_PROXY: 'true' };
  server = await startServer({ skills: {}, env: { ...provider.env, ...env } });
  provider.setUp(server.url);
  for (const name of ['red', 'blue']) await server.api('POST', '/teams', { name });
  await mapGroup('red', '/red', 'author');
  await mapGroup('red', '/red/leads', 'admin');
  await mapGroup('blue', 'blue', 'viewer');
});
afterAll(() => Promise.all([server.stop(), provider.stop()]));

const meOf = async (headers) => (await server.api('GET', '/me', undefined, headers)).body;
const rolesOf = async ({ headers }) => (await meOf(headers)).teams.map(({ team, role }) => `${team} ${role}`);
const lastEvent = async (action) => (await server.api('GET', `/audit?action=${action}`)).body.items[0];

async function signOn(email, idToken, userinfo?) {
  provider.account = { email: email.includes('@') ? email : `${email}@staff.example`, idToken, userinfo };
  const browser = new Browser(server);
  const outcome = await browser.signOn();
  return { outcome, headers: browser.headers, id: (await meOf(browser.headers)).id };
}

async function keyMadeBy({ id }) {
  const key = await addTeamKey(server, 'red', 'admin');
  await server.sql('UPDATE api_keys SET created_by = $1 WHERE id = $2', [id, key.id]);
  return async () => 'id' in (await meOf(key.headers));
}

it.each([
  ['a list', { groups: ['/red', '/red/leads', 'blue', 'other'] }, {}, ['blue viewer', 'red admin']],
  ['one string', { groups: 'blue' }, {}, ['blue viewer']],
  ['userinfo', {}, { groups: ['/red'] }, ['red author']],
])('a person in a mapped group joins without an invitation, from %s', async (form, idToken, userinfo, roles) => {
  const person = await signOn(form.replace(' ', '-'), idToken, userinfo);
  expect([person.outcome, await rolesOf(person)]).toEqual(['member', roles]);
});

it.each([
  ['stranger', { groups: ['other', 'BLUE'] }],
  ['stranger', {}],
  ['stranger@elsewhere.example', { groups: ['blue'] }],
])('%s with %j is refused', async (email, idToken) => {
  expect((await signOn(email, idToken)).outcome).toBe('signup_disabled');
});

it('roles follow the groups at each sign-on, and one that an admin gave stays', async () => {
  const first = await signOn('mover', { groups: ['/red/leads'] });
  const keyWorks = await keyMadeBy(first);
  const own = await server.api('PUT', `/teams/red/members/${first.id}`, { role: 'admin' }, first.headers);
  expect(own.status).toBe(409);
  await server.api('PUT', `/teams/blue/members/${first.id}`, { role: 'operator' });

  await signOn('mover', { groups: ['/red', 'blue'] });
  expect([await rolesOf(first), await keyWorks()]).toEqual([['blue operator', 'red author'], false]);
  await signOn('mover', { groups: [] });
  expect(await rolesOf(first)).toEqual(['blue operator']);
  expect(await lastEvent('team.member_removed')).toMatchObject({
    target: 'mover@staff.example',
    before: { team: 'red', role: 'author', groups: ['/red'] },
  });
});

it.each([
  ['absent', {}, /sent no groups claim/],
  ['overage', { _claim_names: { groups: 'src1' }, _claim_sources: { src1: {} } }, /too many groups/],
  ['objects', { groups: [{ id: 'blue' }] }, /not a list of names/],
])('a claim that cannot be used (%s) pauses the roles, says so, and destroys nothing', async (name, idToken, why) => {
  const keyWorks = await keyMadeBy(await signOn(name, { groups: ['/red/leads'] }));
  const paused = await signOn(name, idToken);
  expect(await meOf(paused.headers)).toMatchObject({ teams: [], paused_teams: ['red'] });
  expect((await lastEvent('team.member_paused')).reason).toMatch(why);
  await expect.poll(() => server.output()).toMatch(why);
  const { members } = (await server.api('GET', '/teams/red')).body;
  expect(members).toContainEqual(expect.objectContaining({ id: paused.id, paused: true }));

  await signOn(name, { groups: ['/red/leads'] });
  expect([await rolesOf(paused), await keyWorks()]).toEqual([['red admin'], true]);
});

it('a session ends when its role from a group has run out, and a sign-on renews the role', async () => {
  const person = await signOn('stayer', { groups: ['blue'] });
  const back = "- interval '25 hours' WHERE user_id = $1";
  await server.sql(`UPDATE sessions SET created_at = created_at ${back}`, [person.id]);
  await server.sql(`UPDATE memberships SET confirmed_until = confirmed_until ${back}`, [person.id]);
  expect((await meOf(person.headers)).status).toBe(401);
  expect(await rolesOf(await signOn('stayer', { groups: ['blue'] }))).toEqual(['blue viewer']);
});

it('a change to a mapping holds at once', async () => {
  await mapGroup('blue', 'temps', 'admin');
  const [both, one] = [await signOn('both', { groups: ['blue', 'temps'] }), await signOn('one', { groups: ['temps'] })];
  await mapGroup('blue', 'temps', 'author');
  expect(await rolesOf(one)).toEqual(['blue author']);
  await server.api('DELETE', '/teams/blue/groups/temps');
  expect([await rolesOf(both), await rolesOf(one)]).toEqual([['blue viewer'], []]);
});

it("a sign-on takes the invitations of several teams, and a team's does not hide the install's", async () => {
  const email = 'guest@elsewhere.example';
  for (const fields of [{ role: 'viewer' }, { team: 'red', role: 'author' }, { team: 'blue', role: 'operator' }])
    await server.api('POST', '/invitations', { ...fields, email });
  const guest = await signOn(email, {});
  expect([guest.outcome, await rolesOf(guest)]).toEqual(['viewer', ['blue operator', 'red author']]);
});

it("a team's admin who joined with someone's address loses the account when that person signs on", async () => {
  const email = 'chief@staff.example';
  const { headers } = await addTeamKey(server, 'red', 'admin');
  const { url } = (await server.api('POST', '/invitations', { team: 'red', role: 'viewer', email }, headers)).body;
  await server.api('POST', '/join', { token: tokenOf(url), name: 'Chief', password: PASSWORD }, {});
  const cookie = (await signIn(server, email)).headers.get('set-cookie').split(';')[0];
  expect((await meOf({ cookie })).name).toBe('Chief');

  expect(await rolesOf(await signOn(email, { groups: ['blue'] }))).toEqual(['blue viewer', 'red viewer']);
  expect([(await meOf({ cookie })).status, (await signIn(server, email)).status]).toEqual([401, 401]);
});

it.each([
  ['realm_access.roles', { realm_access: { roles: ['a'] } }],
  ['https://example.com/groups', { 'https://example.com/groups': ['a'] }],
])('reads the claim %s', async (claim, idToken) => {
  expect(await claimedGroups(claim, idToken, async () => ({}))).toEqual({ names: ['a'] });
});
