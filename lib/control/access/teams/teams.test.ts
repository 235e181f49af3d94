import { once } from 'node:events';
import { request } from 'node:http';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { addMember, addPerson, addTeamKey, PASSWORD, tokenOf } from '@/lib/testing/people';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

const OWNERS = { pay: 'Payments Team', refund: 'payments  team', tax: 'Payments Team', ship: '物流', misc: 'Bob' };

let server: TestServer;
let boss: Awaited<ReturnType<typeof addPerson>>;
beforeAll(async () => {
  const owned = Object.entries(OWNERS).map(([name, owner]) => skillFiles(name, { owner }));
  server = await startServer({ skills: Object.assign(skillFiles('nobodys'), ...owned) });
  for (const name of ['red', 'blue']) await server.api('POST', '/teams', { name });
  boss = await addMember(server, 'red', 'admin', 'boss@example.com');
});
afterAll(() => server.stop());

const read = async (path, by?) => (await server.api('GET', path, undefined, by)).body;
const invite = async (fields, by?) => (await server.api('POST', '/invitations', fields, by)).body;
const join = ({ url }, email?) =>
  server.api('POST', '/join', { token: tokenOf(url), name: 'Someone', password: PASSWORD, email }, {});
const personAt = async (email) => (await read('/people')).items.find((person) => person.email === email);
const teamNames = async () => (await read('/teams')).items.map(({ name }) => name);

describe('a name', () => {
  it.each(['客服', 'a/b', '100%', '%2F', 'a.b', 'x?y#z', '-', '.', '..'])('%s works in a path', async (team) => {
    const isDots = team.startsWith('.');
    const [path, query] = isDots ? ['/teams/-', `?team=${team}`] : [`/teams/${encodeURIComponent(team)}`, ''];
    const fields = isDots ? { team } : {};
    await server.api('POST', '/teams', { name: team });
    await server.api('PUT', `${path}/members/${boss.id}`, { ...fields, role: 'viewer' });
    expect(await read(path + query)).toMatchObject({ name: team, members: [{ id: boss.id, role: 'viewer' }] });
    await server.api('DELETE', path, fields);
    expect(await teamNames()).not.toContain(team);
  });

  it.each([
    ['RED', 409],
    [' ｒｅｄ ', 409],
    ['re\u200bd', 400],
    ['two\nlines', 400],
    ['  ', 400],
  ])('%j is refused', async (name, status) => {
    expect((await server.api('POST', '/teams', { name })).status).toBe(status);
  });
});

describe("a team's admin", () => {
  it('invites someone, who joins as a member with the role in the team', async () => {
    const link = await invite({ team: 'red', role: 'operator', email: 'new@example.com' }, boss.headers);
    const others = [await invite({ role: 'viewer' }), await invite({ team: 'blue', role: 'viewer' })];
    expect((await read('/invitations', boss.headers)).items).toMatchObject([{ team: 'red', role: 'operator' }]);
    for (const { id } of others)
      expect((await server.api('DELETE', `/invitations/${id}`, {}, boss.headers)).status).toBe(403);
    const preview = await server.api('POST', '/join/preview', { token: tokenOf(link.url) }, {});
    expect(preview.body).toMatchObject({ team: 'red', role: 'operator' });
    await join(link);
    expect(await personAt('new@example.com')).toMatchObject({
      role: 'member',
      teams: [{ team: 'red', role: 'operator' }],
      unconfirmed_email: true,
    });
  });

  it('adds a person by email, and is told of one who has no account or is in the team', async () => {
    await addPerson(server, 'viewer', 'known@example.com');
    const add = async (email) =>
      (await server.api('POST', '/teams/red/members', { email, role: 'author' }, boss.headers)).status;
    const statuses = [await add('Known@example.com'), await add('known@example.com'), await add('no@example.com')];
    expect(statuses).toEqual([200, 409, 400]);
    expect(await personAt('known@example.com')).toMatchObject({ role: 'viewer', teams: [{ role: 'author' }] });
  });

  it('reaches nothing of the install or of another team, with a session or a key', async () => {
    const attempts = [
      ['POST', '/invitations', { role: 'admin' }],
      ['POST', '/invitations', { role: 'member', team: null }],
      ['POST', '/invitations', { role: 'viewer', team: 'blue' }],
      ['PATCH', `/people/${boss.id}`, { role: 'admin' }],
      ['POST', `/people/${boss.id}/reset-link`],
      ['GET', '/people'],
      ['GET', '/teams/blue'],
      ['POST', '/teams/blue/members', { email: 'boss@example.com', role: 'admin' }],
      ['PUT', `/teams/blue/members/${boss.id}`, { role: 'admin', team: 'red' }],
      ['DELETE', `/teams/blue/members/${boss.id}`],
      ['PUT', '/teams/red/groups/everyone', { role: 'viewer' }],
      ['POST', '/teams', { name: 'mine' }],
      ['POST', '/owners/teams', { teams: [{ name: 'red', skills: ['nobodys'] }] }],
      ['DELETE', '/teams/red'],
    ];
    const key = await addTeamKey(server, 'red', 'admin');
    for (const { headers } of [boss, key])
      for (const [method, path, body] of attempts)
        expect((await server.api(method, path, body, headers)).status, `${method} ${path}`).toBe(403);
  });

  it('does not get what others have offered to an address by inviting it too', async () => {
    const email = 'wanted@example.com';
    const fromInstall = await invite({ role: 'admin', email });
    await invite({ team: 'blue', role: 'admin', email });
    const own = await invite({ team: 'red', role: 'viewer', email }, boss.headers);
    expect((await join(own)).status).toBe(409);
    await server.api('DELETE', `/invitations/${fromInstall.id}`);
    await join(own);
    expect(await personAt(email)).toMatchObject({ role: 'member', teams: [{ team: 'red', role: 'viewer' }] });
    expect((await read('/audit?action=link.revoked')).items[0]).toMatchObject({ before: { team: 'blue' } });
  });

  it('who is lowered loses their keys and links, and changes nothing with a request that was on its way', async () => {
    const admin = await addMember(server, 'red', 'admin', 'lowered@example.com');
    const keys = [];
    for (const role of ['admin', 'author', 'agent']) keys.push(await addTeamKey(server, 'red', role));
    await server.sql('UPDATE api_keys SET created_by = $1 WHERE id = ANY ($2)', [admin.id, keys.map(({ id }) => id)]);
    const works = () => Promise.all(keys.map(async ({ headers }) => 'id' in (await read('/me', headers))));
    const links = [
      await invite({ team: 'red', role: 'viewer', email: 'friend@example.com' }, admin.headers),
      await invite({ team: 'red', role: 'operator' }, boss.headers),
    ];
    const path = `/teams/red/members/${admin.id}`;
    const slow = request(`${server.url}/api/v1${path}`, { method: 'PUT', headers: admin.headers });
    const answered = once(slow, 'response');
    slow.write('{"role":');
    await read('/me', admin.headers);

    await server.api('PUT', path, { role: 'author' }, boss.headers);
    slow.end('"admin"}');
    const [response] = await answered;
    expect(response.resume().statusCode).toBe(403);
    for (const link of links) expect((await join(link, 'friend@example.com')).status).toBe(410);
    expect(await works()).toEqual([false, true, true]);
    await server.api('DELETE', path, {}, boss.headers);
    expect(await works()).toEqual([false, false, true]);
    expect((await read('/me', admin.headers)).teams).toEqual([]);
  });
});

it("an admin's invitation to an address brings those of the teams along", async () => {
  const email = 'both@example.com';
  await invite({ team: 'red', role: 'author', email }, boss.headers);
  await join(await invite({ team: 'blue', role: 'viewer', email }));
  expect(await personAt(email)).toMatchObject({ teams: [{ team: 'blue' }, { team: 'red' }], unconfirmed_email: false });
});

it('makes teams from owners in one change, or not at all', async () => {
  expect((await read('/owners')).items).toEqual([
    { team: 'Bob', spellings: ['Bob'], skills: ['misc'] },
    { team: 'Payments Team', spellings: ['Payments Team', 'payments team'], skills: ['pay', 'refund', 'tax'] },
    { team: '物流', spellings: ['物流'], skills: ['ship'] },
  ]);
  const apply = (...teams) => server.api('POST', '/owners/teams', { teams });
  const shop = { name: 'Shop', skills: ['pay', 'refund', 'tax'] };
  expect((await apply(shop, { name: 'Other', skills: ['pay'] })).status).toBe(400);
  expect((await apply(shop, { name: 'Other', skills: ['unknown'] })).status).toBe(404);
  expect(await teamNames()).not.toContain('Shop');

  await server.api('PATCH', '/skills/tax', { team: 'blue' });
  expect((await apply(shop, { name: 'shop', skills: ['ship'] })).body).toEqual({
    created: ['Shop'],
    moved: ['pay', 'refund', 'ship'],
    skipped: ['tax'],
  });
  expect((await read('/teams')).items).toContainEqual(expect.objectContaining({ name: 'Shop', skill_count: 3 }));
  expect((await read('/owners')).items).toMatchObject([{ team: 'Bob' }]);
});

it('a team is removed only when it owns nothing, and a new one of that name inherits nothing', async () => {
  const team = 'gone';
  await server.api('POST', '/teams', { name: team });
  await server.api('PATCH', '/skills/nobodys', { team });
  await server.sql("UPDATE skills SET shared_with = '{gone}' WHERE name = 'misc'");
  const old = await addTeamKey(server, team, 'agent');
  // The old key has expired, so it does not stand in the way.
  const { body: key } = await server.api('POST', `/keys/${old.id}/replace`, { overlap_hours: 0 });
  const hook = await server.api('POST', '/webhooks', { name: 'pager', url: server.url, topics: ['proof'], team });
  await server.api('PUT', `/teams/gone/members/${boss.id}`, { role: 'admin' });
  await server.api('PUT', '/teams/gone/groups/staff', { role: 'admin' });
  const link = await invite({ team, role: 'viewer', email: 'late@example.com' });
  expect((await server.api('DELETE', '/teams/gone')).body.detail).toContain(
    '1 skill (nobodys); 1 key (gone agent); 1 webhook (pager)',
  );

  await server.api('PATCH', '/skills/nobodys', { team: null });
  await server.api('DELETE', `/keys/${key.id}`);
  await server.api('DELETE', `/webhooks/${hook.body.id}`);
  expect((await server.api('DELETE', '/teams/gone')).status).toBe(200);
  await server.api('POST', '/teams', { name: team });
  expect(await read('/teams/gone')).toMatchObject({ members: [], groups: [] });
  expect((await join(link)).status).toBe(410);
  expect(await server.sql("SELECT name FROM skills WHERE 'gone' = ANY (shared_with)")).toEqual([]);
});
