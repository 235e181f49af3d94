import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { type ModelServer, startModelServer } from '@/lib/testing/model-server';
import { addKey } from '@/lib/testing/people';
import { rescan, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

const parameters = {
  phone: { type: 'string', sensitive: true },
  card: { type: 'string', sensitive: true, pattern: '^C[0-9]{4}$' },
};
const skills = {
  ...skillFiles(
    'mend_lamp',
    { description: 'Mends a broken lamp. Not for rugs.', tags: ['home'], group: 'repair', parameters },
    ECHO,
  ),
  ...skillFiles('clean_rug', { description: 'Cleans a stained rug.', tags: ['home'], read_only: true }, ECHO),
  ...skillFiles('track_parcel', { description: 'Says where a parcel is.', triggers: ['我的快递到哪了'] }),
  ...skillFiles('换灯泡', { description: 'Replaces a bulb.' }),
};

let server: TestServer;
const route = async (query, more?, headers?) => (await server.api('POST', '/route', { query, ...more }, headers)).body;
const names = async (query, more?) => (await route(query, more)).candidates.map(({ name }) => name);
const get = async (path) => (await server.api('GET', path)).body;

describe('with no model', () => {
  beforeAll(async () => {
    server = await startServer({ skills });
  });
  afterAll(() => server.stop());

  it('ranks, explains, and says when none fits', async () => {
    expect(await route('my lamps are broken', { top_k: 1 }, (await addKey(server, 'agent')).headers)).toMatchObject({
      method: 'lexical',
      decision: 'mend_lamp',
      candidates: [
        {
          name: 'mend_lamp',
          version: '1.0.0',
          explanation: { matched: { name: ['lamps'], description: ['lamps', 'broken'] } },
        },
      ],
    });
    expect((await route('快递在哪')).decision).toBe('track_parcel');
    expect(await names('rugs')).toEqual(['clean_rug']);
    const { decision, trace_id } = await route('who is the oldest astronaut');
    expect(decision).toBeNull();
    expect((await get('/queries?unmatched=true')).items).toMatchObject([
      { query: 'who is the oldest astronaut', count: 1, routings: [{ trace_id }] },
    ]);
  });

  it.each(['', '  ', 'x'.repeat(2001), undefined])('refuses the query %#', async (query) => {
    expect(await route(query)).toMatchObject({ status: 400, detail: expect.stringContaining('query') });
  });

  it('refuses only the key that floods it, and says when to try again', async () => {
    const { headers } = await addKey(server, 'agent');
    const query = (n) => `${n} ${'坏了的灯要修理 lamp '.repeat(200)}`.slice(0, 2000);
    const flood = Array.from({ length: 100 }, (_, n) => server.api('POST', '/route', { query: query(n) }, headers));
    const others = await Promise.all(Array.from({ length: 20 }, () => route('my lamps are broken')));
    expect(new Set(others.map(({ decision }) => decision))).toEqual(new Set(['mend_lamp']));
    const refused = (await Promise.all(flood)).filter(({ status }) => status !== 200);
    expect(new Set(refused.map(({ status, headers }) => `${status} ${headers.get('retry-after')}`))).toEqual(
      new Set(['429 1']),
    );
  });

  it('filters by tags and group', async () => {
    const query = 'lamp parcel stained';
    expect((await names(query, { tags: ['home', 'other'] })).toSorted()).toEqual(['clean_rug', 'mend_lamp']);
    expect(await names(query, { group: 'repair' })).toEqual(['mend_lamp']);
  });

  it('gives tools for either provider, under names that can be called', async () => {
    expect((await route('stained', { format: 'anthropic', top_k: 1 })).tools).toMatchObject([
      { name: 'clean_rug', description: 'Cleans a stained rug.\nRead-only.', input_schema: { type: 'object' } },
    ]);
    const [tool] = (await route('bulb', { format: 'openai' })).tools;
    expect(await server.execute(tool.function.name)).toMatchObject({ ok: true, skill: '换灯泡' });
  });

  it('leaves a span, in which a value is masked even if a later call shows it to be sensitive', async () => {
    const { trace_id } = await route('mend my lamp, card C1234, call 555 0199');
    expect((await get(`/traces/${trace_id}`)).spans[0].input.query).toBe('mend my lamp, card [masked], call 555 0199');
    await server.execute('mend_lamp', { phone: '555 0199' }, { trace_id });
    expect((await get(`/traces/${trace_id}`)).spans).toMatchObject([
      {
        kind: 'route',
        skill: 'mend_lamp',
        input: { query: 'mend my lamp, card [masked], call [masked]' },
        output: { decision: 'mend_lamp' },
      },
      { kind: 'call' },
    ]);
    expect(JSON.stringify(await server.sql('SELECT * FROM spans'))).not.toMatch(/c1234|"0199|555 0199/i);
  });

  it('honours switches and stages, and notes what a shadow would have won', async () => {
    for (const change of [{ enabled: false }, { enabled: true, stage: 'deprecated' }, { stage: 'shadow' }]) {
      await server.api('PATCH', '/skills/track_parcel', change);
      expect(JSON.stringify(await route('where is my parcel'))).not.toContain('track_parcel');
    }
    expect((await get('/queries?shadow=track_parcel')).items).toMatchObject([{ query: 'where is my parcel' }]);
  });

  it('gives a subject the description of the version that it will call', async () => {
    const [{ id, version }] = await rescan(
      server,
      skillFiles('clean_rug', { description: 'Shampoos a sofa.', read_only: true }),
    );
    await ship(server, id, { percent: 50 });
    const met = new Set();
    for (let subject = 0; subject < 30; subject++) {
      const isCandidate = (await server.execute('clean_rug', {}, { subject: `s${subject}` })).version === version;
      met.add(isCandidate);
      expect((await route('shampoo sofa', { subject: `s${subject}` })).decision).toBe(isCandidate ? 'clean_rug' : null);
    }
    expect(met.size).toBe(2);
  });
});

describe('with embeddings', () => {
  let model: ModelServer;
  beforeAll(async () => {
    model = await startModelServer();
    server = await startServer({ skills, env: { SKILLOPS_EMBEDDINGS: model.url } });
  });
  afterAll(() => server.stop().then(model.close));

  it('finds a skill that shares no word with the query', async () => {
    expect(await route('carpet')).toMatchObject({ method: 'hybrid', decision: 'clean_rug', degraded: null });
    expect((await route('astronaut')).decision).toBeNull();
  });

  it('embeds nothing twice, across a restart too', async () => {
    model.embedded = [];
    server = await server.restart();
    expect((await route('package ORD202601010001')).decision).toBe('track_parcel');
    expect(model.embedded).toEqual(['package']);
  });

  it('falls back and says so while the model is down, and recovers by itself', async () => {
    model.isDown = true;
    const fallback = { method: 'lexical', degraded: expect.stringContaining('unloaded') };
    expect(await route('stained rug')).toMatchObject({ ...fallback, decision: 'clean_rug' });
    await ship(server, (await rescan(server, skillFiles('water_plant', { description: 'Waters a plant.' })))[0].id);
    expect(await route('water my plant')).toMatchObject({ ...fallback, decision: 'water_plant' });
    model.isDown = false;
    await expect.poll(async () => (await route('light')).method, { timeout: 20_000 }).toBe('hybrid');
  });
});
