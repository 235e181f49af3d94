import { once } from 'node:events';
import { request } from 'node:http';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { keyRoleSchema } from '@/lib/domain/access/roles';
import { upstreamCommand } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { addKey } from '@/lib/testing/people';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { compileSchema } from '@/lib/util/json-schema';
import { operations } from './contract';
import { MAX_BODY_BYTES } from './request';

let server: TestServer;
beforeAll(async () => {
  const env = { SKILLOPS_ALLOWED_HOSTS: 'skills.internal' };
  server = await startServer({ skills: skillFiles('greet'), env });
});
afterAll(() => server.stop());

describe('permissions', () => {
  const agent = ['listSkills', 'getSkill', 'getMe', 'getOpenApi', 'route', 'listTools', 'getSwitches'];
  agent.push('getFunctionTexts');
  agent.push('listApprovals', 'getApproval');
  const viewer = [
    ...agent,
    'changePassword',
    'previewConsent',
    'decideConsent',
    'listGrants',
    'revokeGrant',
    'getSkillFile',
    'listProblems',
    'listSwitchRequests',
    'getReview',
    'listCalls',
    'getTrace',
    'getVolume',
    'listActivity',
    'listKeyContexts',
    'listFunctions',
    'listSeenTools',
    'listBreakers',
    'countApprovals',
    'listUnknownCalls',
    'listFlowRuns',
    'getFlowRun',
    'getDashboard',
    'getAttention',
    'listIncidents',
    'getReport',
    'exportReport',
    'getSample',
    'listQueries',
    'listMisses',
    'countMisses',
    'listNeighbours',
    'listCases',
    'listScenarios',
    'listRuns',
    'getRun',
    'listVersions',
    'getVersion',
    'getDiff',
    'getHistory',
    'listCallers',
    'pull',
    'listReviews',
    'countReviews',
    'listStories',
    'listRollouts',
    'getRollout',
    'exportSkills',
    'getStatus',
    'listTeams',
  ];
  const author = [
    ...viewer,
    'execute',
    'sync',
    'giveFeedback',
    'createSkill',
    'editSkill',
    'preview',
    'getEditStart',
    'checkDraft',
    'findMissingBlobs',
    'uploadBlobs',
    'push',
    'withdrawReview',
    'commentOnReview',
    'rebaseReview',
    'tryReview',
    'checkTrial',
    'confirmMisses',
    'dismissMisses',
    'undoMissDecision',
    'addCases',
    'saveScenario',
    'draftScenario',
    'tryScenario',
    'runScenarios',
    'removeScenario',
    'runReviewScenarios',
    'importExecutions',
    'reportUse',
    'proposeFunctions',
    'registerSeenTools',
    'importCases',
    'updateCase',
    'removeCase',
    'removeCases',
    'startRun',
    'previewImpact',
    'scoreImpact',
    'stepAgent',
    'learn',
    'suggestFix',
    'importSkills',
  ];
  const operator = [
    ...author,
    'updateSkill',
    'approveReview',
    'rejectReview',
    'dismissReview',
    'release',
    'listAudit',
    'getAuditEvent',
    'addReason',
    'archiveSkills',
    'switchSkills',
    'releaseReview',
    'moveReview',
    'rollBackReview',
    'rollBack',
    'resetBreakers',
    'approveCall',
    'denyCall',
    'settleCall',
    'retryFlowRun',
    'settleFlowRun',
    'issueReport',
    'listWebhooks',
    'testWebhook',
    'listDeliveries',
    'startSample',
    'sendSampleConversations',
    'removeSample',
    'listSecrets',
    'listUpstreams',
    'listUpstreamAccounts',
    'checkUpstream',
  ];
  const open = ['getSignIn', 'previewLink', 'acceptLink'];
  open.push('previewAccountLink', 'startAccountLink', 'finishAccountLink');
  const allowed = {
    device: [],
    hook: ['reportUse'],
    agent: [...agent, 'execute', 'giveFeedback', 'importExecutions', 'reportUse', 'proposeFunctions'],
    viewer,
    author,
    operator,
    admin: Object.keys(operations),
  };

  async function reached(headers, refusal) {
    const ids = [];
    for (const [id, { method, path }] of Object.entries(operations)) {
      const { status } = await server.api(method, path.replace(/\{\w+\}/g, 'none'), undefined, headers);
      expect(status, id).toBeLessThan(500);
      if (status !== refusal) ids.push(id);
    }
    return new Set(ids);
  }

  it.each(keyRoleSchema.options)('%s reaches exactly its operations', async (role) => {
    expect(await reached((await addKey(server, role)).headers, 403)).toEqual(new Set([...allowed[role], ...open]));
  });

  it.each([
    ['device', 200],
    ['hook', 403],
  ])('a %s key gets %i from the index of skills, and 403 from the other routes', async (role, ofIndex) => {
    const { headers } = await addKey(server, role);
    const routes = ['GET /.well-known/agent-skills/index.json', 'GET /metrics', 'POST /mcp', 'POST /v1/traces'];
    const answers = await Promise.all(
      routes.map((route) => route.split(' ')).map(([method, path]) => fetch(server.url + path, { method, headers })),
    );
    expect(answers.map(({ status }) => status)).toEqual([ofIndex, 403, 403, 403]);
  });

  it.each([{}, { authorization: 'Bearer wrong' }, { authorization: 'Bearer ' }, { cookie: 'a=b' }])(
    '%j reaches only the joining steps',
    async (headers) => {
      expect(await reached(headers, 401)).toEqual(new Set(open));
    },
  );

  it('answers the health routes, and nothing else, without credentials', async () => {
    const statuses = await Promise.all(
      ['/healthz', '/readyz', '/metrics', '/mcp', '/api/v1/nothing'].map(
        async (path) => (await fetch(server.url + path)).status,
      ),
    );
    expect(statuses).toEqual([200, 200, 401, 401, 401]);
  });
});

describe('requests that a page on another site could cause', () => {
  async function statusWith(headers) {
    const [response] = await once(
      request(`${server.url}/api/v1/me`, { headers: { authorization: `Bearer ${server.token}`, ...headers } }).end(),
      'response',
    );
    return response.resume().statusCode;
  }

  it.each([
    [{ host: 'localhost:8080' }, 200],
    [{ host: '[::1]:8080' }, 200],
    [{ host: 'Skills.Internal' }, 200],
    [{ host: 'skills.internal', origin: 'https://skills.internal' }, 200],
    [{ host: 'rebound.example' }, 403],
    [{ host: 'localhost.rebound.example', origin: 'http://localhost.rebound.example' }, 403],
    [{ origin: 'https://other.example' }, 403],
    [{ origin: 'http://127.0.0.1:1' }, 403],
    [{ origin: 'null' }, 403],
  ])('%j gets %i', async (headers, status) => {
    expect(await statusWith(headers)).toBe(status);
  });
});

describe('bad requests', () => {
  it.each([
    ['{"skill": ', 400, /not JSON/],
    ['[]', 400, /must be a JSON object/],
    ['{}', 400, /^skill:/],
    [{ skill: 'greet', trace_id: 'x'.repeat(129) }, 400, /^trace_id:/],
    [{ skill: 'gr\0eet' }, 400, /NUL/],
    [{ skill: 'greet', dry_run: 'true' }, 400, /^dry_run:/],
    [{ skill: 'greet', dryRun: true }, 400, /dry_run/],
    [`{"skill": "greet", "input": ${'['.repeat(5000)}${']'.repeat(5000)}}`, 400, /deeper than 64/],
    [{ skill: 'greet', input: 'x'.repeat(MAX_BODY_BYTES) }, 413, /4 MB/],
  ])('case %# is refused with its cause', async (body, status, detail) => {
    const answer = await server.api('POST', '/execute', body);
    expect(answer.headers.get('content-type')).toBe('application/problem+json');
    expect(answer.body).toMatchObject({ status, detail: expect.stringMatching(detail) });
  });

  it.each([
    [
      '/evals/cases',
      '{"cases": [{"query": "q", "expect_skill": null, "expect_params": {"\\u0000": 12345678901234567890}}]}',
    ],
    [
      '/skills/greet/versions',
      '{"changes": {"parameters": {"n": {"type": "integer", "maximum": 9223372036854775807}}}}',
    ],
  ])('%s takes a key with NUL, or a 64-bit integer', async (path, body) => {
    expect((await server.api('POST', path, body)).status).toBe(200);
  });

  it('takes a body saved with a byte-order mark', async () => {
    expect((await server.api('POST', '/execute', '\uFEFF{"skill": "greet"}\r\n')).body.ok).toBe(true);
  });

  it.each([
    '/traces/%00',
    '/traces/%E0',
    '/traces?from=yesterday',
    '/traces?from=0000-01-01T00:00:00Z',
    '/traces?limit=0',
    '/audit?cursor=x',
    '/stats/volume?from=2100-01-01T00:00:00Z',
  ])('%s is a 4xx', async (path) => {
    expect([400, 404]).toContain((await server.api('GET', path)).status);
  });
});

it('answers as its OpenAPI file says', async () => {
  const { paths } = (await server.api('GET', '/openapi.json')).body;
  await server.api('POST', '/teams', { name: 'greet' });
  const command = upstreamCommand(`${makeFolder({ 'tools.json': '[]' })}/tools.json`);
  await server.api('POST', '/upstreams', { name: 'greet', command });
  await server.execute('greet', {}, { trace_id: 'greet' });
  await server.execute('greet', { file: 1 }, { trace_id: 'greet' });
  const readable = Object.values(operations).filter(({ method, path }) => method === 'GET' && !path.includes('{id}'));
  for (const { path } of readable) {
    const { status, body } = await server.api(
      'GET',
      `${path
        .replace('{version}', '1.0.0')
        .replace('{week}', 'current')
        .replace(
          /\{\w+\}/,
          'greet',
        )}?${{ '/export': 'format=mcp', '/skills/{name}/diff': 'to=1.0.0' }[path] ?? 'path=SKILL.md'}`,
    );
    const validate = compileSchema(paths[path].get.responses[200].content['application/json'].schema, 'result');
    expect({ path, status, errors: validate(body) }).toEqual({ path, status: 200, errors: [] });
  }
  expect(paths['/execute'].post.requestBody.content['application/json'].schema.required).toEqual(['skill']);
});
