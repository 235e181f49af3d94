import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { addKey, addPerson } from '@/lib/testing/people';
import { rescan, says, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

const usesShared = "import { word } from '../shared/word';\nexport default () => word;";
const parameters = { order_id: { type: 'string' } };

let server: TestServer;
beforeAll(async () => {
  const plain = ['solo', 'merged', 'raced', 'moved', 'urgent', 'guarded', 'tried'].map((name) =>
    skillFiles(name, {}, says('old')),
  );
  server = await startServer({
    skills: Object.assign(
      { 'shared/word.ts': "export const word = 'one';" },
      skillFiles('lookup', { parameters }, says('found')),
      skillFiles('caller', { dependencies: ['lookup'] }, says('called')),
      skillFiles('left', {}, usesShared),
      skillFiles('right', {}, usesShared),
      ...plain,
    ),
  });
});
afterAll(() => server.stop());

const get = async (path, by?) => (await server.api('GET', path, undefined, by?.headers)).body;
const edit = async (name, changes, by?, more?) =>
  (await server.api('POST', `/skills/${name}/versions`, { changes, ...more }, by?.headers)).body;
const step = (id, verb, by?, body = {}) => server.api('POST', `/reviews/${id}/${verb}`, body, by?.headers);

describe('with nobody else to approve', () => {
  it('one may approve their own change, and the history says so', async () => {
    const { version, review_id } = await edit('solo', { description: 'Better.' }, undefined, { note: 'Clearer.' });
    expect([version, (await get('/skills/solo')).description]).toEqual(['1.0.1', 'Use to solo.']);
    expect((await edit('solo', { description: 'Better.' })).review_id).toBe(review_id);
    await ship(server, review_id);
    expect((await get('/skills/solo/history')).items).toMatchObject([
      { action: 'skill.released', before: { version: '1.0.0' }, after: { version } },
      { action: 'review.approved', after: { self_approved: true } },
      { action: 'review.opened', after: { reason: 'Clearer.' } },
      { action: 'skill.registered' },
    ]);
  });

  it.each([
    [{ descripton: 'x' }, 'Did you mean description?'],
    [{ description: ' ' }, 'needs a description'],
    [{ version: '1.0.0' }, 'already has a version'],
    [{ dependencies: ['caller'] }, 'cycle'],
    [{ parameters: { a: { type: 'wordy' } } }, 'wordy'],
    [{}, 'changes nothing'],
  ])('the edit %j is refused', async (changes, why) => {
    expect(await edit('lookup', changes)).toMatchObject({ status: 400, detail: expect.stringContaining(why) });
  });

  it('an incompatible change gets a major number, and names what it would break', async () => {
    const required = { order_id: { type: 'string', required: true } };
    const { version } = await edit('lookup', { parameters: required, secrets: ['SHOP_KEY'] });
    expect(await get(`/skills/lookup/diff?from=1.0.0&to=${version}`)).toMatchObject({
      parameters: [{ path: 'order_id', kind: 'required', breaking: true }],
      risks: [{ kind: 'secret', value: 'SHOP_KEY' }],
      breaks: ['caller'],
    });
    expect(version).toBe('2.0.0');
  });

  it('a skill made in the console is off until released', async () => {
    const handler = { language: 'python', code: 'def run(name):\n    return f"hi {name}"\n' };
    const changes = { description: 'Greets.', parameters: { name: { type: 'string' } } };
    const { review_id } = (await server.api('POST', '/skills', { name: 'greet_person', changes, handler })).body;
    expect((await server.execute('greet_person', { name: 'Li' })).ok).toBe(false);
    await ship(server, review_id);
    expect((await server.execute('greet_person', { name: 'Li' })).data).toBe('hi Li');
  });

  it('an edit to a shared module is one review', async () => {
    const reviews = await rescan(server, { 'shared/word.ts': "export const word = 'two';" });
    expect(reviews).toMatchObject([{ skill: 'left' }, { skill: 'right', id: reviews[0].id }]);
    await ship(server, reviews[0].id);
    expect([(await server.execute('left')).data, (await server.execute('right')).data]).toEqual(['two', 'two']);
  });

  it('a breaking change is one review with the callers that were changed for it', async () => {
    const pair = (field, more = {}) => ({
      ...skillFiles('inner', { parameters: { [field]: { type: 'string', required: true } }, ...more }, says('done')),
      ...skillFiles(
        'outer',
        { dependencies: ['inner'], ...more },
        `export default (_, ctx) => ctx.call('inner', { ${field}: 'a' });`,
      ),
    });
    await ship(server, (await rescan(server, pair('status')))[0].id);
    const reviews = await rescan(server, pair('order_id'));
    expect(reviews).toMatchObject([
      { skill: 'inner', version: '2.0.0' },
      { skill: 'outer', id: reviews[0].id },
    ]);
    await ship(server, reviews[0].id);
    expect((await server.execute('outer')).data).toBe('done');

    const harmless = await rescan(server, pair('order_id', { summary: 'Shorter.' }));
    expect(new Set(harmless.map(({ id }) => id)).size).toBe(2);
    for (const { id } of harmless) await ship(server, id);
  });

  it('a folder that changes only code keeps a console edit; one that changes the same field shows a conflict', async () => {
    await ship(server, (await edit('merged', { description: 'From the console.' })).review_id);
    const [code] = await rescan(server, { 'merged/handler.ts': says('new') });
    expect((await get(`/reviews/${code.id}`)).changes).toMatchObject([
      { parts: ['code'], kept: ['description'], conflicts: [] },
    ]);
    await ship(server, code.id);
    expect([(await get('/skills/merged')).description, (await server.execute('merged')).data]).toEqual([
      'From the console.',
      'new',
    ]);
    const [both] = await rescan(server, skillFiles('merged', { description: 'From the folder.' }));
    expect((await get(`/reviews/${both.id}`)).changes).toMatchObject([{ conflicts: ['description'] }]);
  });

  it('an approved change cannot undo one that became stable after it was proposed', async () => {
    const [first, second] = [await edit('moved', { owner: 'ops' }), await edit('moved', { summary: 'Moves' })];
    await step(second.review_id, 'approve');
    await ship(server, first.review_id);
    const refused = await server.api('PUT', '/skills/moved/rollout', { version: second.version, percent: 100 });
    expect(refused.body).toMatchObject({ status: 409, code: 'stable_moved' });
    const rebased = (await step(second.review_id, 'rebase')).body;
    expect(await get(`/reviews/${second.review_id}`)).toMatchObject({ status: 'superseded', revised_by: rebased.id });
    expect(rebased.status).toBe('open');
    await ship(server, rebased.id);
    expect(await get('/skills/moved')).toMatchObject({ owner: 'ops', summary: 'Moves' });
  });
});

describe('in a team', () => {
  let [admin, operator, author] = [];
  beforeAll(async () => {
    admin = await addPerson(server, 'admin', 'admin@example.com');
    operator = await addPerson(server, 'operator', 'operator@example.com');
    author = await addPerson(server, 'author', 'author@example.com');
  });

  it('nobody approves their own change, through a key or the admin token either', async () => {
    const key = await addKey(server, 'operator', admin.headers);
    const { review_id } = await edit('guarded', { summary: 'Mine' }, key);
    for (const self of [key, admin, undefined])
      expect((await step(review_id, 'approve', self)).body.code).toBe('own_change');
    expect((await step(review_id, 'approve', operator)).body.status).toBe('approved');
  });

  it('a revision keeps the conversation and its authors, and not the verdict', async () => {
    const first = await edit('guarded', { owner: 'nobody' }, operator);
    await step(first.review_id, 'reject', admin, { comment: 'Name a team.' });
    const second = await edit('guarded', { owner: 'support' }, author, { from: first.version });
    await step(second.review_id, 'comments', author, { comment: 'Done.' });
    expect(await get(`/reviews/${second.review_id}`, operator)).toMatchObject({
      status: 'open',
      needs_another: true,
      comments: [
        { kind: 'proposed' },
        { kind: 'rejected', text: 'Name a team.' },
        { kind: 'proposed' },
        { text: 'Done.' },
      ],
    });
    expect((await server.api('PUT', '/skills/guarded/rollout', { version: first.version, percent: 100 })).status).toBe(
      409,
    );
  });

  it('two verdicts at once give one winner and one clear conflict', async () => {
    const { review_id } = await edit('raced', { summary: 'Raced' }, author);
    const answers = await Promise.all([step(review_id, 'approve', admin), step(review_id, 'reject', operator)]);
    const [winner, loser] = answers.toSorted((a, b) => a.status - b.status);
    expect(loser.body).toMatchObject({
      status: 409,
      detail: expect.stringContaining(`already been ${winner.body.status} by`),
    });
  });

  it('an admin may release unreviewed, with a reason, and the review stays open', async () => {
    const [{ id, version }] = await rescan(server, { 'urgent/handler.ts': says('fixed') });
    const release = async (by, more) =>
      (
        await server.api(
          'PUT',
          '/skills/urgent/rollout',
          { version, percent: 100, emergency: true, ...more },
          by.headers,
        )
      ).status;
    expect([
      await release(operator, { reason: 'Down.' }),
      await release(admin),
      await release(admin, { reason: 'Down.' }),
    ]).toEqual([403, 400, 200]);
    expect((await server.execute('urgent')).data).toBe('fixed');
    expect(await get(`/reviews/${id}`)).toMatchObject({
      status: 'open',
      comments: [{}, { kind: 'emergency', text: 'Down.' }],
    });
    expect((await step(id, 'approve', operator)).body.status).toBe('released');
  });

  it('code that nobody has approved runs only for an operator', async () => {
    const [{ id, version }] = await rescan(server, { 'tried/handler.ts': says('new') });
    expect((await step(id, 'execute', author, { skill: 'tried' })).status).toBe(403);
    expect((await step(id, 'execute', operator, { skill: 'tried' })).body).toMatchObject({ version, data: 'new' });
    const agent = await addKey(server, 'agent');
    expect((await server.api('POST', '/execute', { skill: 'tried', version }, agent.headers)).body.data).toBe('old');
  });

  it('a page loses no review when the last one before it has left the inbox', async () => {
    for (const name of ['left', 'right', 'caller']) await edit(name, { summary: 'Paged' }, author);
    const [, second] = (await get('/reviews?inbox=open')).items;
    const { items, next_cursor } = await get('/reviews?inbox=open&limit=1');
    await step(items[0].id, 'withdraw');
    expect((await get(`/reviews?inbox=open&limit=1&cursor=${next_cursor}`)).items[0].id).toBe(second.id);
  });

  it('a setting can require an owner, a schema and eval cases', async () => {
    server = await server.restart({ SKILLOPS_REVIEW_REQUIRES: 'owner, schema,evals' });
    const bare = await edit('solo', { summary: 'Bare' }, author);
    expect((await step(bare.review_id, 'approve')).body.detail).toContain('needs: owner, schema, evals');
    const full = await edit('solo', { owner: 'ops', parameters }, author, { from: bare.version });
    await server.api('POST', '/evals/cases', { cases: [{ query: 'go alone', expect_skill: 'solo' }] });
    expect((await step(full.review_id, 'approve')).body.status).toBe('approved');
  });
});
