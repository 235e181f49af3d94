// biome-ignore-all lint/suspicious/noTemplateCurlyInString: it is a skill's rule
// Billing owns a skill with traffic, cases and reviews. An admin of Travel tries every route on them.
import path from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { definitionSchema } from '@/lib/domain/skill/definition';
import { upstreamCommand } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { addMember, addTeamKey } from '@/lib/testing/people';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { operations } from './contract';

/** It is in every payload and query of Billing. */
const PRIVATE = 'zebra7';
const REFUND = { description: 'Refund money to a customer.', triggers: ['refund my money'], read_only: true };
const calls = (name) => `export default (input, ctx) => ctx.call('${name}', input);`;
const scenario = `- { name: Refunds, skill: refund, input: { card: ${PRIVATE} }, expect: { data: { card: other } } }`;

let server: TestServer;
type Holder = { id: string; headers: Record<string, string> };
let outsider: Holder, billing: Holder, travel: Holder, billingAgent: Holder, travelAgent: Holder;
let ids: Record<string, string>;
const as =
  ({ headers }) =>
  (method, route, body?) =>
    server.api(method, route, body, headers);
const ok = async (...request) => {
  const { status, body } = await server.api(...request);
  if (status !== 200) throw new Error(`${request[1]}: ${body.detail}`);
  return body;
};
const edit = async (name, changes, by?) =>
  (await ok('POST', `/skills/${name}/versions`, { changes }, by?.headers)).review_id;
/** By Travel's admin, who is not the maker of any key. */
async function release(id) {
  await ok('POST', `/reviews/${id}/approve`, { comment: 'Agreed.' }, outsider.headers);
  return as(outsider)('POST', `/reviews/${id}/release`, { percent: 100 });
}

beforeAll(async () => {
  server = await startServer({
    env: { SKILLOPS_SECRET_KEY: 'a key that is long enough for these tests' },
    skills: {
      ...skillFiles('refund', REFUND, 'export default (input) => { console.log(input.card); return input; };'),
      ...skillFiles('charge', { description: 'Charge a card.', undo: 'void_charge' }, ECHO),
      ...skillFiles('void_charge', { description: 'Void a charge.' }, ECHO),
      ...skillFiles('invoice', { description: 'Send an invoice.' }),
      ...skillFiles('book', { description: 'Book a hotel room.', dependencies: ['charge'] }, calls('charge')),
      ...skillFiles('fly', { description: 'Find a flight.', read_only: true }, calls('refund')),
      ...skillFiles('write_off', { requires_approval: true }, ECHO),
      ...skillFiles('unowned'),
    },
  });
  for (const name of ['Billing', 'Travel']) await ok('POST', '/teams', { name });
  await ok('POST', '/switches', {
    skills: ['refund', 'charge', 'void_charge', 'invoice', 'write_off'],
    team: 'Billing',
  });
  await ok('POST', '/switches', { skills: ['book', 'fly'], team: 'Travel' });
  const tools = ['audit_books', 'pay_out'].map((name) => ({ name, inputSchema: { type: 'object' } }));
  const command = upstreamCommand(path.join(makeFolder({ 'tools.json': JSON.stringify(tools) }), 'tools.json'));
  await ship(server, (await ok('POST', '/upstreams', { name: 'ledger', command, team: 'Billing' })).reviews[0].id);
  outsider = await addMember(server, 'Travel', 'admin', 'outsider@example.com');
  [billing, travel] = [await addTeamKey(server, 'Billing', 'operator'), await addTeamKey(server, 'Travel', 'operator')];
  billingAgent = await addTeamKey(server, 'Billing', 'agent');
  travelAgent = await addTeamKey(server, 'Travel', 'agent');

  const query = `refund my money on card ${PRIVATE}`;
  const context = { trace_id: 'of-billing', subject: PRIVATE, user: PRIVATE, query };
  await ok('POST', '/route', context, billingAgent.headers);
  await ok('POST', '/execute', { skill: 'refund', input: { card: PRIVATE }, ...context }, billingAgent.headers);
  const feedback = { trace_id: 'of-billing', outcome: 'wrong_skill', expect_skill: 'invoice' };
  await ok('POST', '/feedback', feedback, billingAgent.headers);
  const cases = [`give back ${PRIVATE}`, `${PRIVATE} was a mistake`].map((query) => ({
    query,
    expect_skill: 'refund',
  }));
  await ok('POST', '/evals/cases', { cases });
  const run = await ok('POST', '/evals/runs', {});
  await ship(server, (await ok('POST', '/routing/learn', {}, billing.headers)).review_id);
  const saved = await ok('POST', '/scenarios', { text: scenario });
  await ok('POST', '/scenarios/runs', {});
  const rolling = await edit('invoice', { description: 'Send an invoice by mail.' });
  await ship(server, rolling, { percent: 20 });
  const approved = await edit('charge', { summary: 'Charges.' });
  await ok('POST', `/reviews/${approved}/approve`, { comment: 'Agreed.' });
  for (const enabled of [false, true]) await ok('PATCH', '/skills/void_charge', { enabled });
  await ok('PUT', '/secrets/BANK_TOKEN', { value: `${PRIVATE}-of-the-bank`, team: 'Billing' });
  const held = { skill: 'write_off', input: { card: PRIVATE }, user: PRIVATE };
  const webhook = { name: PRIVATE, url: `${server.url}/healthz`, topics: ['proof'], team: 'Billing' };
  ids = {
    approval: (await ok('POST', '/execute', held, billingAgent.headers)).approval_id,
    webhook: (await ok('POST', '/webhooks', webhook)).id,
    invitation: (await ok('POST', '/invitations', { team: 'Billing', role: 'admin', email: `${PRIVATE}@example.com` }))
      .id,
    member: (await addMember(server, 'Billing', 'viewer', 'member@example.com')).id,
    rolling,
    approved,
    open: await edit('refund', { description: 'Pay something.', triggers: [] }),
    run: run.id,
    scenario: saved.id,
    rollout: (await ok('GET', '/rollouts')).items[0].id,
    case: (await ok('GET', '/evals/cases')).items[0].id,
    miss: (await ok('GET', '/misses')).items[0].id,
    event: (await ok('GET', '/audit?action=skill.disabled')).items[0].id,
    version: (await ok('GET', '/skills/refund')).version,
    unknown: crypto.randomUUID(),
  };
  await server.sql(
    `INSERT INTO keyed_calls (id, skill, fingerprint, status, recovery, owner, trace_id, span_id, created_at, expires_at)
     VALUES ($1, 'charge', '', 'unknown', 'ask', '', 'of-billing', $1, now(), now() + interval '1 day')`,
    [ids.unknown],
  );
  await server.sql(
    `INSERT INTO flow_runs (id, skill, version, trace_id, status, state, started_at, updated_at)
     VALUES ($1, 'charge', '1.0.0', 'of-billing', 'attention', '{"steps": []}', now(), now())`,
    [ids.unknown],
  );
});
afterAll(() => server.stop());

describe('what waits for a person', () => {
  async function waiting(query, holder?) {
    const { teams, groups, counting } = await ok('GET', `/attention${query}`, undefined, holder?.headers);
    return counting ? waiting(query, holder) : [teams, groups.map(({ kind, count }) => `${kind} ${count}`)];
  }
  const ofBilling = [
    'stuck_runs 1',
    'unknown_calls 1',
    'held_calls 1',
    'approved_reviews 1',
    'open_reviews 1',
    'misses 1',
    'running_rollouts 1',
  ];

  it("is listed by urgency, for one's own teams unless another is named", async () => {
    expect(await waiting('')).toEqual([null, ofBilling]);
    expect(await waiting('', billing)).toEqual([['Billing'], ofBilling]);
    expect(await waiting('', outsider)).toEqual([['Travel'], []]);
    expect(await waiting('?team=Travel')).toEqual([['Travel'], []]);
    expect(await waiting('?team=Billing', outsider)).toEqual([
      ['Billing'],
      ofBilling.filter((group) => !/held_calls|misses/.test(group)),
    ]);
  });

  it('can be narrowed to some kinds, and refuses a kind or team that does not exist', async () => {
    expect(await waiting('?only=open_reviews,held_calls')).toEqual([null, ['held_calls 1', 'open_reviews 1']]);
    for (const query of ['only=nothing', 'team=Nobody'])
      expect((await server.api('GET', `/attention?${query}`)).status).toBe(400);
  });

  it("shows an expiring key only to its team's admins", async () => {
    const expires_at = new Date(Date.now() + 3_600_000);
    const { id } = await ok('POST', '/keys', { name: 'short', role: 'agent', team: 'Travel', expires_at });
    expect(await waiting('', outsider)).toEqual([['Travel'], ['expiring_keys 1']]);
    expect(await waiting('', travel)).toEqual([['Travel'], []]);
    await ok('DELETE', `/keys/${id}`);
  });
});

describe('a member of another team', () => {
  /** What each request names of Billing's, and the status that it must get. */
  const requests = () => ({
    execute: [200, { skill: 'refund' }],
    route: [200, { query: 'give back' }],
    giveFeedback: [200, { trace_id: 'of-billing', outcome: 'failed' }],
    registerSeenTools: [403, { team: 'Billing' }],
    importExecutions: [
      400,
      { executions: [{ trace_id: 't', skill: 'refund', started_at: new Date(), latency_ms: 1, ok: false }] },
    ],
    reportUse: [200, { hook_event_name: 'UserPromptExpansion', session_id: 's', command_name: 'refund' }],
    getTrace: [200, { trace_id: 'of-billing' }],
    learn: [403, { team: 'Billing' }],
    suggestFix: [403],
    stepAgent: [400],
    updateSkill: [403, { enabled: false }],
    switchSkills: [403, { skills: ['book', 'refund'], enabled: false }],
    archiveSkills: [403, { skills: ['refund'] }],
    getSkillFile: [200, { path: 'handler.ts' }],
    getDiff: [200, { from: '1.0.0', to: ids.version }],
    checkDraft: [200, { secrets: [] }],
    createSkill: [403, { name: 'theirs', changes: { description: 'Is theirs.' }, team: 'Billing' }],
    editSkill: [200, { name: 'void_charge', changes: { summary: 'Voids.' } }],
    preview: [200, { name: 'refund', changes: { summary: 'Refunds.' } }],
    previewImpact: [200, { name: 'fly', changes: { triggers: ['refund my money on card', 'give back'] } }],
    sync: [200],
    findMissingBlobs: [200, { hashes: [] }],
    uploadBlobs: [400],
    push: [200, { skills: [] }],
    getReview: [200, { id: ids.open }],
    scoreImpact: [409, { id: ids.open }],
    runReviewScenarios: [200, { id: ids.open }],
    approveReview: [403, { id: ids.open, comment: 'Mine.' }],
    rejectReview: [403, { id: ids.open, comment: 'No.' }],
    withdrawReview: [403, { id: ids.open }],
    commentOnReview: [200, { id: ids.open, comment: 'This affects us.' }],
    rebaseReview: [403, { id: ids.open }],
    dismissReview: [403, { id: ids.rolling }],
    checkTrial: [200, { id: ids.open, skill: 'refund' }],
    tryReview: [403, { id: ids.open, skill: 'refund' }],
    release: [403, { version: '1.0.0', percent: 100 }],
    releaseReview: [403, { id: ids.approved, percent: 100 }],
    moveReview: [403, { id: ids.rolling, percent: 50 }],
    rollBackReview: [403, { id: ids.rolling }],
    rollBack: [403],
    getRollout: [200, { id: ids.rollout }],
    confirmMisses: [409, { ids: [ids.miss], expect_skill: 'fly' }],
    dismissMisses: [409, { ids: [ids.miss] }],
    undoMissDecision: [404],
    addCases: [403, { cases: [{ query: `give back ${PRIVATE}`, expect_skill: 'fly' }] }],
    importCases: [403, { text: '{"query": "pay me", "expect_skill": "refund"}' }],
    updateCase: [403, { id: ids.case, query: 'mine now', expect_skill: 'fly' }],
    removeCase: [403, { id: ids.case }],
    removeCases: [403, { ids: [ids.case] }],
    startRun: [200],
    getRun: [200, { id: ids.run }],
    saveScenario: [403, { text: scenario.replace('Refunds', 'Another') }],
    draftScenario: [403, { trace_id: 'of-billing' }],
    tryScenario: [403, { text: '- { name: By routing, query: refund my money, expect: { ok: true } }' }],
    runScenarios: [409],
    removeScenario: [403, { id: ids.scenario }],
    issueReport: [403, { team: 'Billing' }],
    createWebhook: [403, { name: 'Mine', url: `${server.url}/healthz`, team: 'Billing' }],
    removeWebhook: [403, { id: ids.webhook }],
    testWebhook: [403, { id: ids.webhook }],
    startSample: [403],
    sendSampleConversations: [403],
    removeSample: [403],
    resetBreakers: [403],
    settleCall: [403, { id: ids.unknown, happened: true }],
    getFlowRun: [200, { id: ids.unknown }],
    retryFlowRun: [403, { id: ids.unknown }],
    settleFlowRun: [403, { id: ids.unknown, happened: true }],
    importSkills: [403, { content: btoa('[{"name": "imported", "description": "Is new."}]'), team: 'Billing' }],
    exportSkills: [200, { format: 'mcp' }],
    proposeFunctions: [200, { functions: [{ name: 'refund', description: 'Is mine now.' }] }],
    getFunctionTexts: [200, { names: ['refund'] }],
    addUpstream: [403],
    checkUpstream: [403, { name: 'ledger' }],
    removeUpstream: [403, { name: 'ledger' }],
    importUpstreams: [403],
    listUpstreamAccounts: [403, { name: 'ledger' }],
    removeUpstreamAccount: [403, { name: 'ledger' }],
    createAccountLink: [403, { name: 'ledger' }],
    previewAccountLink: [410, { token: 'none' }],
    startAccountLink: [410, { token: 'none' }],
    finishAccountLink: [410, { proof: 'none', query: 'code=1' }],
    changePassword: [400],
    previewLink: [400],
    acceptLink: [400],
    previewConsent: [400],
    decideConsent: [400],
    revokeGrant: [404],
    listPeople: [403],
    updatePerson: [403, { id: outsider.id, role: 'admin' }],
    removePerson: [403],
    createResetLink: [403],
    createInvitation: [403, { role: 'viewer' }],
    revokeInvitation: [403, { id: ids.invitation }],
    getKey: [403, { id: billing.id }],
    createKey: [403, { name: 'Theirs', role: 'agent', team: 'Billing' }],
    replaceKey: [403, { id: billing.id }],
    revokeKey: [403, { id: billing.id }],
    createTeam: [403, { name: 'Mine' }],
    getTeam: [403],
    removeTeam: [403],
    addMember: [403, { email: 'outsider@example.com', role: 'admin' }],
    setMember: [403, { id: outsider.id, role: 'admin' }],
    removeMember: [403, { id: ids.member }],
    setSignOnGroup: [403, { role: 'admin' }],
    removeSignOnGroup: [403],
    listOwners: [403],
    createTeamsFromOwners: [403],
    setSecret: [403, { name: 'BANK_TOKEN', value: 'mine', team: 'Billing' }],
    removeSecret: [403, { name: 'BANK_TOKEN', team: 'Billing' }],
    getApproval: [404, { id: ids.approval }],
    approveCall: [403, { id: ids.approval }],
    denyCall: [403, { id: ids.approval }],
    eraseUser: [403, { user: PRIVATE }],
    getAuditEvent: [404, { id: ids.event }],
    addReason: [404, { id: ids.event, reason: 'Mine.' }],
  });

  function send(id, given, headers) {
    const { method, path: template } = operations[id];
    const fields = { ...given };
    const route = template.replace(/\{(\w+)\}/g, (_, name) => {
      const value =
        fields[name] ?? { name: 'refund', version: ids.version, week: 'current', team: 'Billing' }[name] ?? 'none';
      delete fields[name];
      return value;
    });
    return method === 'GET'
      ? server.api(method, `${route}?${new URLSearchParams(fields)}`, undefined, headers)
      : server.api(method, route, fields, headers);
  }

  // The key has the same maker as Billing's reviews, which must not make them its own.
  it.each(['person', 'key'])(
    "as a %s changes nothing of the team's, and reads none of its payloads, on any route",
    async (kind) => {
      const { headers } = kind === 'key' ? await addTeamKey(server, 'Travel', 'admin') : outsider;
      const table = requests();
      const [statuses, expected, leaks] = [{}, {}, []];
      for (const [id, { method }] of Object.entries(operations)) {
        // A new route that writes must be listed.
        const [status, fields] = table[id] ?? [method === 'GET' ? 200 : 'not listed'];
        const answer = await send(id, fields, headers);
        [statuses[id], expected[id]] = [answer.status, status];
        if (JSON.stringify(answer.body).includes(PRIVATE)) leaks.push(id);
      }
      expect({ statuses, leaks }).toEqual({ statuses: expected, leaks: [] });
      expect((await ok('GET', '/skills/book')).enabled).toBe(true);
    },
  );

  it('differs from the team itself, whose operator reads them on each of these', async () => {
    const table = requests();
    const reading = ['listCalls', 'getTrace', 'listQueries', 'listMisses', 'listCases', 'getRun', 'listScenarios'];
    reading.push('listApprovals', 'getApproval', 'listWebhooks');
    for (const id of [...reading, 'getSkill', 'getVersion', 'getDiff', 'getReview', 'draftScenario', 'runScenarios'])
      expect(JSON.stringify((await send(id, table[id]?.[1], billing.headers)).body), id).toContain(PRIVATE);
  });

  it('sees that a call was made, and cannot search for what it carried', async () => {
    const { spans } = await ok('GET', '/traces/of-billing', undefined, outsider.headers);
    expect(spans.at(-1)).toMatchObject({ skill: 'refund', ok: true, hidden: true, input: null });
    for (const filter of ['value', 'subject', 'user']) {
      const found = async ({ headers }) => [
        (await ok('GET', `/traces?${filter}=${PRIVATE}`, undefined, headers)).items.length,
        (await ok('GET', `/stats/volume?${filter}=${PRIVATE}`, undefined, headers)).production.calls,
      ];
      expect([await found(billing), await found(outsider)], filter).toEqual([
        [1, 1],
        [0, 0],
      ]);
    }
  });

  it("gets none of its queries by calling into the team's trace", async () => {
    await ok('POST', '/route', { query: `refund my money ${PRIVATE}`, trace_id: 'joined' }, billingAgent.headers);
    await ok('POST', '/execute', { skill: 'book', trace_id: 'joined' }, travelAgent.headers);
    expect(JSON.stringify(await ok('GET', '/misses', undefined, outsider.headers))).not.toContain(PRIVATE);
    await server.sql("DELETE FROM spans WHERE trace_id = 'joined'");
  });

  it.each([
    ['an agent', () => travelAgent, ['book', 'fly']],
    ['an operator', () => travel, expect.arrayContaining(['book', 'refund'])],
  ])("as %s calls only its own team's skills, over REST and both modes of MCP", async (_, key, listed) => {
    const { headers } = key();
    for (const skill of ['refund', 'charge', 'unowned'])
      expect((await ok('POST', '/execute', { skill }, headers)).error.code).toBe('SKILL_NOT_FOUND');
    const [list, search] = await Promise.all(
      ['', '?mode=search'].map(async (query) => {
        const client = new Client({ name: 'test', version: '1' });
        const url = new URL(`${server.url}/mcp${query}`);
        await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers } }));
        return client;
      }),
    );
    expect((await list.listTools()).tools.map(({ name }) => name)).toEqual(listed);
    const failed = (client, name, input) =>
      client.callTool({ name, arguments: input }).then(
        ({ isError }) => Boolean(isError),
        () => true,
      );
    expect([
      await failed(list, 'book', {}),
      await failed(list, 'refund', {}),
      await failed(search, 'call_skill', { name: 'book', arguments: {} }),
      await failed(search, 'call_skill', { name: 'refund', arguments: {} }),
    ]).toEqual([false, true, false, true]);
    await Promise.all([list.close(), search.close()]);
  });

  it("proposes a change that the team reviews, and closes none of the team's own reviews", async () => {
    const theirs = (await ok('GET', `/reviews/${ids.approved}`)).version;
    const body = { changes: { description: 'Charge any card.' }, from: theirs };
    const { review_id } = await ok('POST', '/skills/charge/versions', body, outsider.headers);
    expect((await ok('GET', `/reviews/${ids.approved}`)).status).toBe('approved');
    expect(await ok('GET', `/reviews/${review_id}`, undefined, outsider.headers)).toMatchObject({
      may_decide: false,
      changes: [{ team: 'Billing' }],
    });
    expect((await as(billing)('POST', `/reviews/${review_id}/approve`, {})).body.status).toBe('approved');
  });

  it('is not the proposer of a review because its key has the same name and maker', async () => {
    const keyOf = async (team) => {
      const { key } = await ok('POST', '/keys', { name: 'ci', role: 'author', team });
      return { headers: { authorization: `Bearer ${key}` } };
    };
    const [ours, theirs] = [await keyOf('Billing'), await keyOf('Travel')];
    const id = await edit('write_off', { summary: 'Writes off.' }, ours);
    const revise = async (review_id, summary) => {
      const body = { changes: { summary }, from: (await ok('GET', `/reviews/${review_id}`)).version };
      return (await ok('POST', '/skills/write_off/versions', body, theirs.headers)).review_id;
    };
    expect((await as(theirs)('POST', `/reviews/${id}/withdraw`, {})).status).toBe(403);
    const first = await revise(id, 'Writes a debt off.');
    const second = await revise(first, 'Writes any debt off.');
    await ok('POST', `/reviews/${second}/withdraw`, {}, theirs.headers);
    const statuses = await Promise.all([id, first].map(async (one) => (await ok('GET', `/reviews/${one}`)).status));
    expect(statuses).toEqual(['open', 'superseded']);
  });

  it("adds no case to the team's skill by naming its own as the wrong choice", async () => {
    const cases = [{ query: 'planted', expect_skill: 'refund', wrong_choice: 'fly' }];
    expect((await as(travel)('POST', '/evals/cases', { cases })).status).toBe(403);
  });

  it("cannot take the name by which models call the team's skill", async () => {
    const changes = { description: 'Make a statement.' };
    await ok('POST', '/skills', { name: 'bank.statement', changes }, billing.headers);
    expect((await as(travel)('POST', '/skills', { name: 'bank_statement', changes })).status).toBe(409);
  });

  it("leaves the team's code editable in the console when it pushes, and proposes nothing with an old copy", async () => {
    const handler = { language: 'typescript', code: ECHO };
    const body = { name: 'remind', changes: { description: 'Remind a customer.' }, handler };
    await ship(server, (await ok('POST', '/skills', body, billing.headers)).review_id);
    const { definition, files, version } = await ok('GET', '/skills/remind/versions/1.0.0');
    const skills = [{ definition: { ...definition, summary: 'Reminds.' }, files }];
    expect((await ok('POST', '/push', { skills }, travel.headers)).reviews).toHaveLength(1);
    expect((await ok('GET', `/skills/remind/versions/${version}/edit`)).handler).toEqual(handler);
    await ship(server, await edit('remind', { summary: 'Sends a reminder.' }, billing));
    const { 'SKILL.md': _, ...code } = files;
    expect((await ok('POST', '/push', { skills: [{ definition, files: code }] }, travel.headers)).reviews).toEqual([]);
  });

  it('pushes a folder: new skills are its own, and the rest are only proposals, in separate reviews', async () => {
    const skill = (name, more) => ({
      definition: definitionSchema.parse({ name, kind: 'instructions', description: `Pushed ${name}.` }),
      files: {},
      ...more,
    });
    const scenarios = [{ file: 'a', line: 1, scenario: { name: 'Real', skill: 'invoice', expect: { ok: true } } }];
    for (const enabled of [true, false]) {
      const skills = [skill('pack'), skill('invoice', { enabled })];
      const pushed = await ok('POST', '/push', { skills, scenarios }, travel.headers);
      expect(pushed).toMatchObject({ switches: [], warnings: [expect.stringContaining('left out')] });
      expect(new Set(pushed.reviews.map(({ id }) => id)).size).toBe(enabled ? 2 : 0);
    }
    expect(await ok('GET', '/skills/pack')).toMatchObject({ team: 'Travel' });
    expect(await ok('GET', '/skills/invoice')).toMatchObject({ team: 'Billing', enabled: true });
    expect((await ok('GET', '/scenarios')).items).toHaveLength(1);
  });
});

it('shows a team the queries of its own key that no skill fitted, and lets it make cases of them', async () => {
  const query = 'qwertz uiop';
  await ok('POST', '/route', { query, trace_id: 'unfitted' }, travelAgent.headers);
  const seenBy = ({ headers }) =>
    Promise.all(
      ['/misses', '/queries', '/traces/unfitted'].map(async (route) =>
        JSON.stringify(await ok('GET', route, undefined, headers)).includes(query),
      ),
    );
  expect([await seenBy(travel), await seenBy(billing)]).toEqual([
    [true, true, true],
    [false, false, false],
  ]);
  const { items } = await ok('GET', '/misses?team=Travel', undefined, travel.headers);
  const confirmation = { ids: [items.find((miss) => miss.query === query).id], expect_skill: 'book' };
  expect(await ok('POST', '/misses/confirm', confirmation, travel.headers)).toMatchObject({ cases: 1 });
});

it("warns a team's admin of a key for a skill that is not released yet, and makes the key", async () => {
  const key = { name: 'Early', role: 'agent', team: 'Travel', skills: ['book', 'sail'] };
  expect((await ok('POST', '/keys', key, outsider.headers)).warnings).toEqual([expect.stringContaining('sail')]);
});

it("says when a change would take another team's queries, and tells that team once", async () => {
  const id = await edit('fly', { triggers: ['refund my money on card', 'refund my money on my card'] }, travel);
  const { impact } = await ok('GET', `/reviews/${id}`, undefined, travel.headers);
  expect(impact.affected_teams).toEqual([{ team: 'Billing', skills: ['refund'], queries: 1 }]);
  expect(impact.moved).toEqual([{ query: '', before: 'refund', after: 'fly' }]);
  const ofBilling = async () => (await ok('GET', '/reviews?team=Billing')).items.map((review) => review.id);
  await expect.poll(ofBilling).toContain(id);
  expect((await ok('GET', '/audit?action=review.affects')).items).toMatchObject([
    { target: 'fly', after: { review_id: id, teams: ['Billing'], queries: 1 } },
  ]);
  expect((await ok('GET', '/reviews?team=Travel')).items.map((review) => review.id)).not.toContain(ids.open);
});

describe("depending on another team's skill", () => {
  const call = async (skill) => (await as(travelAgent)('POST', '/execute', { skill })).body;

  it('goes on working when skills are moved, and stops when the sharing does', async () => {
    expect(await ok('GET', '/skills/charge')).toMatchObject({ shared_with: ['Travel'] });
    expect((await call('book')).ok).toBe(true);
    await ok('PATCH', '/skills/charge', { shared_with: [] }, billing.headers);
    expect((await call('book')).error.message).toContain('charge is not shared with the team Travel');
    await ok('PATCH', '/skills/charge', { shared_with: ['Travel'] }, billing.headers);
  });

  it.each([
    ['dependencies', ['refund']],
    ['fallback', 'refund'],
    ['undo', 'void_charge'],
  ])('through %s is not released without its consent', async (field, value) => {
    const id = await edit(field === 'undo' ? 'book' : 'fly', { [field]: value }, travel);
    expect((await ok('GET', `/reviews/${id}`)).unshared).toMatchObject([{ owner: 'Billing' }]);
    expect(await release(id)).toMatchObject({ status: 403, body: { detail_code: 'team.not_shared' } });
  });

  it('is refused in a trial, and works once the skill is shared', async () => {
    const id = await edit('fly', { dependencies: ['refund'], summary: 'Flies.' }, travel);
    const tried = await ok('POST', `/reviews/${id}/execute`, { skill: 'fly' }, travel.headers);
    expect(tried.error.message).toContain('refund is not shared');
    await ok('PATCH', '/skills/refund', { shared_with: ['Travel'] }, billing.headers);
    expect((await release(id)).status).toBe(200);
    expect((await call('fly')).ok).toBe(true);
    expect((await call('refund')).error.code).toBe('SKILL_NOT_FOUND');
  });

  it('lets a flow undo a shared step, though the undo is not shared', async () => {
    const steps = [
      { id: 'pay', skill: 'charge' },
      { id: 'find', skill: 'fly' },
    ];
    const flow = { name: 'trip', changes: { description: 'Book a trip.', steps } };
    expect((await release((await ok('POST', '/skills', flow, travel.headers)).review_id)).status).toBe(200);
    await ok('PATCH', '/skills/refund', { shared_with: [] }, billing.headers);
    const { spans } = await ok('GET', `/traces/${(await call('trip')).trace_id}`);
    expect(spans).toContainEqual(expect.objectContaining({ skill: 'void_charge', ok: true }));
  });

  it('does not get round its rules by mocking what they look up', async () => {
    const create = async (name, changes, code, { headers }) => {
      const body = {
        name,
        changes: { description: `Is ${name}.`, ...changes },
        handler: { language: 'typescript', code },
      };
      return (await ok('POST', '/skills', body, headers)).review_id;
    };
    await ship(server, await create('limit_of', { read_only: true }, ECHO, billing));
    const ruled = { dependencies: ['limit_of'], preconditions: ['${limit_of.allowed == true}'] };
    await ship(server, await create('pay', ruled, ECHO, billing));
    await ok('PATCH', '/skills/pay', { shared_with: ['Travel'] }, billing.headers);
    await release(await create('ask_payment', { dependencies: ['pay'] }, calls('pay'), travel));
    const bypass = `- { name: Pays, skill: ask_payment, real: [ask_payment, pay], expect: { ok: true },
      mocks: { limit_of: { result: { allowed: true } } } }`;
    const refused = { status: 'failed', reasons: [expect.stringContaining('pay belongs to another team')] };
    expect(await ok('POST', '/scenarios/try', { text: bypass }, travel.headers)).toMatchObject(refused);
    // The daily run has every right.
    const saved = await ok('POST', '/scenarios', { text: bypass }, travel.headers);
    expect((await ok('POST', '/scenarios/runs', {})).results).toContainEqual(expect.objectContaining(refused));
    expect(await ok('POST', '/scenarios/runs', {}, travel.headers)).toMatchObject({ failed: 1, results: [refused] });
    await ok('DELETE', `/scenarios/${saved.id}`, {}, travel.headers);
  });

  it('does not run its own proposal for that skill in a scenario', async () => {
    const real = '- { name: Books, skill: book, real: [book, charge], expect: { ok: true } }';
    await ok('POST', '/scenarios', { text: real }, travel.headers);
    const id = await edit('charge', { timeout_ms: 9000 }, travel);
    const { items } = await ok('POST', `/reviews/${id}/scenarios`, {}, travel.headers);
    expect(items).toMatchObject([{ before: { status: 'passed' }, after: { status: 'skipped' } }]);
  });

  it("cannot name a tool of that team's MCP server", async () => {
    expect(await ok('GET', '/skills/pay_out')).toMatchObject({ team: 'Billing' });
    const changes = { description: 'Pay us.', remote: { server: 'ledger', tool: 'pay_out' } };
    const { review_id } = await ok('POST', '/skills', { name: 'pay_us', changes }, travel.headers);
    for (const [step, body] of Object.entries({
      approve: { comment: 'Agreed.' },
      execute: { skill: 'pay_us' },
      release: { percent: 100, emergency: true, reason: 'Now.' },
    }))
      expect((await as(outsider)('POST', `/reviews/${review_id}/${step}`, body)).status, step).toBe(403);
  });
});

it('waits for another operator of the team, unless their role is paused', async () => {
  const id = await edit('book', { summary: 'Books.' });
  const needsAnotherWith = async (groups, confirmedUntil) => {
    const sql = 'UPDATE memberships SET groups = $1, confirmed_until = $2 WHERE user_id = $3';
    await server.sql(sql, [groups, confirmedUntil, outsider.id]);
    return (await ok('GET', `/reviews/${id}`)).needs_another;
  };
  expect(await needsAnotherWith(['staff'], null)).toBe(false);
  expect(await needsAnotherWith(['staff'], new Date(0))).toBe(true);
  expect(await needsAnotherWith([], null)).toBe(true);
});

it('moves a skill only for someone who operates both teams', async () => {
  for (const team of ['Billing', null]) expect((await as(travel)('PATCH', '/skills/fly', { team })).status).toBe(403);
  expect((await as(travel)('PATCH', '/skills/unowned', { team: 'Travel' })).status).toBe(403);
  expect((await server.api('PATCH', '/skills/fly', { team: 'Nobody' })).status).toBe(400);
  expect(await ok('PATCH', '/skills/unowned', { team: 'Travel' })).toMatchObject({ team: 'Travel' });
  expect((await ok('POST', '/execute', { skill: 'unowned' }, travelAgent.headers)).ok).toBe(true);
});

it("does not show a team another's queries and cases when they are replayed against its own skill", async () => {
  const triggers = [`give back ${PRIVATE}`, `refund my money on card ${PRIVATE}`];
  const skill = { name: 'net', changes: { description: 'Catch.', triggers } };
  await release((await ok('POST', '/skills', skill, travel.headers)).review_id);
  const { fixed, moved } = await ok(
    'POST',
    '/preview/impact',
    { name: 'net', changes: { triggers: [] } },
    travel.headers,
  );
  const queries = [...fixed, ...moved].map(({ query }) => query);
  expect(queries.length).toBeGreaterThan(0);
  expect(queries.join('')).toBe('');
});
