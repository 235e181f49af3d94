import { eraseApprovals, findUserApprovals } from '@/lib/control/approvals';
import { forgetSubject } from '@/lib/control/changes/rollouts';
import { eraseCases, eraseQueriesInRuns, findCases } from '@/lib/control/evals';
import { eraseQueriesInDecisions } from '@/lib/control/misses';
import type { RegistryContext } from '@/lib/control/registry';
import { revokeAccounts } from '@/lib/control/sources/mcp';
import { ERASED } from '@/lib/domain/call/mask';
import { learntQueries } from '@/lib/domain/skill/learnt';
import type { Catalogue, McpServers } from '@/lib/gateway';
import { exampleOf } from '@/lib/gateway/routing';
import { deleteAccounts } from '@/lib/gateway/upstream-accounts';
import type { CallLog } from '@/lib/observe/traces';
import { change } from '@/lib/platform/change';
import type { Database, Row } from '@/lib/platform/db';
import { chunksOf } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import type { ErasureRequest, UserErasure } from './schema';

/** A case that is older than the user's query was not made from it: many people say "where is my order". */
async function casesMadeFrom(db: Database, queries: { query: string; firstAt: Date }[]): Promise<Row.EvalCase[]> {
  const cases: Row.EvalCase[] = [];
  for (const chunk of chunksOf(queries, 1000)) {
    const found = await findCases(
      db,
      chunk.map(({ query }) => query),
    );
    for (const { query, firstAt } of chunk) {
      const row = found.get(query);
      if (row && row.createdAt >= firstAt) cases.push(row);
    }
  }
  return cases;
}

function skillsThatLearnt({ skills }: Catalogue, queries: Set<string>): string[] {
  const examples = new Set([...queries].map(exampleOf));
  return [...skills.values()]
    .filter(({ shown, rollout }) =>
      [shown, rollout?.candidate].some(
        (one) => one && learntQueries(one.definition).some((text) => examples.has(text)),
      ),
    )
    .map(({ name }) => name);
}

/** If a run's state is encrypted or names no user, the user is looked up in its trace. */
async function openRunsOf(db: Database, { eraser }: CallLog, user: string): Promise<UserErasure['open_runs']> {
  const runs = await db.flowRun.findMany({ where: { status: { in: ['running', 'undoing', 'sending', 'attention'] } } });
  const traces = await eraser.tracesOf(
    user,
    runs.map(({ traceId }) => traceId),
  );
  return runs
    .filter(({ state, traceId }) => (Object(state).user ? Object(state).user === user : traces.has(traceId)))
    .map(({ id, skill }) => ({ id, skill }));
}

/** Erases one end user's payloads and queries. Only one short step is a change, so a large log holds no lock. */
export async function eraseUser(
  context: RegistryContext & { callLog: CallLog; mcpServers: McpServers },
  { user, dry_run }: ErasureRequest,
): Promise<UserErasure> {
  const { db, catalogue, callLog } = context;
  const { eraser } = callLog;
  if (user === ERASED) throw new Refusal('invalid_request', msg('call.already_erased', { name: ERASED }));
  const pseudonym = eraser.pseudonymOf(user);
  const { traces, spans, queries: said } = await eraser.inspect(user);
  const queries = new Set(said.map(({ query }) => query));
  const cases = await casesMadeFrom(db, said);
  const approvals = await findUserApprovals(db, callLog, user);
  const report: UserErasure = {
    dry_run: Boolean(dry_run),
    pseudonym,
    traces,
    spans,
    approvals: approvals.length,
    accounts: await db.upstreamAccount.count({ where: { user } }),
    cases: cases.map(({ query, expectSkill }) => ({ query, expect_skill: expectSkill })),
    learnt_by: skillsThatLearnt(catalogue, queries),
    open_runs: await openRunsOf(db, callLog, user),
    warnings: user === pseudonym ? [msg('call.erase_by_pseudonym')] : undefined,
  };
  if (dry_run) return report;

  // This comes before the cases are removed. If it fails, a second try can still find their queries.
  await eraseQueriesInRuns(
    db,
    cases.map(({ query }) => query),
  );
  const accounts = await change(context, async ({ tx, at, record }) => {
    await eraser.mark(tx, user, at);
    await eraseCases(tx, cases);
    record('end_user.erased', pseudonym, {
      after: { traces, spans, cases: cases.length, learnt_by: report.learnt_by },
    });
    return deleteAccounts(tx, { user });
  });
  await revokeAccounts(context.mcpServers, accounts);
  // Each other table that holds an end user's payloads or queries has its line here.
  await eraseQueriesInDecisions(db, queries);
  await eraseApprovals(db, approvals);
  await forgetSubject(db, user);
  // The log goes last, because a second try finds the user's queries there.
  await eraser.erase(user);
  await callLog.eraseRefused();
  return report;
}
