import { type Keyring, listKeys } from '@/lib/control/access';
import { countApprovals } from '@/lib/control/approvals';
import { countReviews } from '@/lib/control/changes/reviews';
import { listRunningRollouts } from '@/lib/control/changes/rollouts';
import { listStories } from '@/lib/control/changes/stories';
import type { EvalContext } from '@/lib/control/evals';
import { listProblems, listSwitchRequests } from '@/lib/control/registry';
import { listUpstreams } from '@/lib/control/sources/mcp';
import type { Upstream } from '@/lib/control/sources/mcp/schema';
import { authorize } from '@/lib/domain/access/authorize';
import type { Owned } from '@/lib/domain/access/team';
import { servingDefinitions } from '@/lib/domain/skill/approval';
import type { Catalogue, Gateway } from '@/lib/gateway';
import { listUnknownCalls } from '@/lib/gateway/idempotency';
import { getFlowRun } from '@/lib/gateway/runtimes/flow';
import { variableOf } from '@/lib/gateway/runtimes/process';
import { listBreakers, listIncidents } from '@/lib/observe/health';
import type { Lease } from '@/lib/platform/lease';
import { secretId, storedSecrets } from '@/lib/platform/stored-secrets';
import { groupBy, sumOf } from '@/lib/util/collections';
import type { Localizable, MessageCode } from '@/lib/util/message';
import { type AttentionGroup, type AttentionKind, ITEMS_PER_GROUP } from './schema';

export type AttentionContext = EvalContext &
  Parameters<typeof countApprovals>[0] & { lease: Lease; gateway: Gateway; keyring: Keyring };

type GroupContent<Kind> = Omit<Extract<AttentionGroup, { kind: Kind }>, 'kind'>;
type Readers = { [Kind in Exclude<AttentionKind, 'misses'>]: () => GroupContent<Kind> | Promise<GroupContent<Kind>> };

const first = <Item>(items: Item[], limit = ITEMS_PER_GROUP) => ({ count: items.length, items: items.slice(0, limit) });

/** For a read that several kinds share. */
function once<Result>(read: () => Promise<Result>): () => Promise<Result> {
  let result: Promise<Result> | undefined;
  return () => (result ??= read());
}

/** An MCP server keeps these warnings for as long as it stays the same, and works in spite of them. */
const LASTING_WARNINGS: MessageCode[] = [
  'skill.typed_credential',
  'mcp.tool_left_out',
  'mcp.too_many_tools',
  'mcp.too_many_prompts',
  'mcp.too_many_resources',
];

function needsPerson(problem: Localizable, { skills }: Catalogue): boolean {
  if (typeof problem === 'string') return true;
  if (problem.code !== 'mcp.tool_gone') return !LASTING_WARNINGS.includes(problem.code);
  // A tool that is gone matters only while its skill takes calls.
  const skill = skills.get(String(problem.params.skill));
  return Boolean(skill?.enabled && servingDefinitions(skill).length);
}

function troubleOf(
  { accounts, problems }: Upstream,
  catalogue: Catalogue,
): GroupContent<'mcp_servers'>['items'][number]['cause'] | null {
  if (accounts && accounts.admin !== 'connected') return accounts.admin ? 'account_expired' : 'no_account';
  return problems.some((problem) => needsPerson(problem, catalogue)) ? 'problems' : null;
}

/** The secrets that skills which are switched on ask for, and that are neither stored nor a variable. */
function missingSecrets({ catalogue, actor }: AttentionContext): GroupContent<'missing_secrets'>['items'] {
  const skills = [...catalogue.skills.values()].filter((skill) => skill.enabled && authorize(actor, 'operate', skill));
  const needs = skills.flatMap((skill) =>
    [...new Set(servingDefinitions(skill).flatMap(({ secrets }) => secrets))].map((name) => ({
      name,
      team: skill.team ?? null,
    })),
  );
  const unmet = needs.filter(({ name, team }) => storedSecrets.find(name, team) === undefined && !variableOf(name));
  const bySecret = groupBy(unmet, ({ name, team }) => secretId(name, team));
  return [...bySecret.values()].flatMap((same) => (same[0] ? { ...same[0], skill_count: same.length } : []));
}

/** How each kind is read, for these teams or with null for the whole install. */
export function readersOf(context: AttentionContext, teams: string[] | null): Readers {
  const { db, actor, catalogue, lease, gateway } = context;
  const skills = teams?.flatMap((team) => catalogue.namesInTeam(team));
  const isOfTeams = ({ team }: Owned): boolean => teams?.includes(team ?? '') ?? true;
  const ofSkills = <Item extends { skill: string | null }>(items: Item[]): Item[] =>
    items.filter(({ skill }) => isOfTeams(catalogue.skills.get(skill ?? '') ?? { team: null }));
  const reviews = once(() => countReviews(context, { team: teams ?? undefined }));
  const rollouts = once(() => listRunningRollouts(context, skills));
  const rolloutsThatAre = (wanted: 'troubled' | 'ready' | 'running') => async () =>
    first((await rollouts()).flatMap(({ standing, ...rollout }) => (standing === wanted ? rollout : [])));

  return {
    incidents: async () => first(ofSkills((await listIncidents(context, {})).items)),
    open_breakers: async () => first(ofSkills(await listBreakers(db, lease.id, gateway.breakers.listOpen()))),
    // A failing task affects every team.
    failing_tasks: () => first(lease.failingTasks()),
    async stuck_runs() {
      const where = { status: 'attention', skill: { in: skills } };
      const runs = await db.flowRun.findMany({ where, select: { id: true }, orderBy: { startedAt: 'asc' } });
      const { count, items } = first(runs);
      return { count, items: await Promise.all(items.map((run) => getFlowRun(context, run))) };
    },
    unknown_calls: async () => first(ofSkills((await listUnknownCalls(context)).items)),
    async held_calls() {
      const counts = await Promise.all((teams ?? [undefined]).map((team) => countApprovals(context, { team })));
      return { count: sumOf(counts.map(({ pending }) => pending)) };
    },
    troubled_rollouts: rolloutsThatAre('troubled'),
    failed_changes: async () => first(ofSkills((await listStories(context, {})).items)),
    missing_secrets: () => first(missingSecrets(context).filter(isOfTeams)),
    async mcp_servers() {
      const servers = authorize(actor, 'operate') ? (await listUpstreams(context)).filter(isOfTeams) : [];
      return first(
        servers.flatMap((server) => {
          const cause = troubleOf(server, catalogue);
          return cause ? { name: server.name, cause } : [];
        }),
      );
    },
    async expiring_keys() {
      const keys = authorize(actor, 'administer') ? (await listKeys(context, { needs_replacing: true })).items : [];
      return first(keys.filter(isOfTeams).sort((a, b) => String(a.expires_at).localeCompare(String(b.expires_at))));
    },
    load_errors: async () => ({
      count: ofSkills((await listProblems(context)).items).filter(({ severity }) => severity === 'error').length,
    }),
    // One click answers all of them, so all are listed.
    switch_requests: async () => first(ofSkills((await listSwitchRequests(context)).items), Infinity),
    ready_rollouts: rolloutsThatAre('ready'),
    approved_reviews: async () => ({ count: (await reviews()).approved }),
    open_reviews: async () => ({ count: (await reviews()).open }),
    running_rollouts: rolloutsThatAre('running'),
  };
}
