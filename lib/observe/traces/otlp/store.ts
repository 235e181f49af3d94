// Stores a batch of spans in one transaction: the log, its rollups and the state of each trace change together.

import type { Actor } from '@/lib/domain/access/actor';
import type { Catalogue } from '@/lib/gateway';
import type { ActorContext } from '@/lib/platform/context';
import type { Transaction } from '@/lib/platform/db';
import { mapInSlices } from '@/lib/platform/pacing';
import { secretMasker } from '@/lib/platform/secrets';
import { groupBy } from '@/lib/util/collections';
import { DAY_MS } from '@/lib/util/time';
import type { CallLog } from '../call-log';
import type { ClientCall } from '../executions';
import { registerExternalNames } from '../rollup-names';
import { ensureDays, insertSpans } from '../store';
import type { OtlpItem, ToolItem } from './items';
import { saveSeenTools } from './seen-tools';
import { keySenderOf, senderOf, servedSkillOf, teamSenderOf } from './senders';
import { addContexts, findTracesAround, readLoggedCalls, remaskCalls, retractCalls } from './span-rows';
import * as states from './trace-state';
import { type Arrival, type LogChanges, TraceUpdate } from './trace-update';

const RECHECKS_AT_ONCE = 1000;

export interface OtlpParts extends Omit<ActorContext, 'actor'> {
  catalogue: Catalogue;
  callLog: CallLog;
  sealer: states.Sealer;
}

async function linkToLog(tx: Transaction, updates: TraceUpdate[], isRecheck: boolean): Promise<void> {
  const open = updates.flatMap((update) => update.openCalls(isRecheck).map((call) => ({ update, call })));
  if (!open.length) return;
  // The gateway's clock may differ by much, so its calls are also looked for by their trace.
  const traceIds = new Set(open.flatMap(({ update, call }) => (call.served ? update.state.traceId : [])));
  const times = open.map(({ call: { served, name, start, end } }) => ({ skill: served ?? name, start, end }));
  const logged = await readLoggedCalls(tx, [...traceIds], times);
  if (!logged.length) return;
  const [byTrace, bySkill] = [groupBy(logged, ({ traceId }) => traceId), groupBy(logged, ({ skill }) => skill)];
  const log = { byTrace, bySkill, claimed: new Set<string>() };
  await mapInSlices(open, ({ update, call }) => update.link(call, log));
}

/** Names get their own rollups only if they are registered before their calls are counted. */
async function registerNames(tx: Transaction, { now }: OtlpParts, inserted: LogChanges['inserted']): Promise<void> {
  for (const same of groupBy(inserted, ({ actor }) => actor.id).values()) {
    const names = same.map(({ span: { skill, outcome } }) => ({
      skill,
      ok: outcome.ok,
      error_code: outcome.ok ? null : outcome.error.code,
    }));
    const distinct = new Map(names.map((name) => [`${name.skill}\0${name.error_code}`, name]));
    const rows = [...distinct.values()].map((name) => ({ ...name, skill: secretMasker().hide(name.skill) }));
    await registerExternalNames({ db: tx, actor: same[0]?.actor as Actor, now }, rows);
  }
}

/** Each key of `arrivals` is a state's id. A state without arrivals is only compared with the log again. */
async function updateTraces(parts: OtlpParts, tx: Transaction, arrivals: Map<string, Arrival[]>) {
  const { catalogue, callLog, sealer, now } = parts;
  await states.lockStates(tx);
  await tx.$executeRaw`SET LOCAL jit = off`;
  const loaded = await states.loadStates(tx, sealer, [...arrivals.keys()]);
  const updates = loaded.map((state) => new TraceUpdate(state, catalogue, callLog.rows));
  const additions = updates.flatMap((update) => (arrivals.get(update.state.id) ?? []).map((one) => ({ update, one })));
  await mapInSlices(additions, ({ update, one }) => update.add(one));
  await linkToLog(tx, updates, !additions.length);

  const changed = updates.filter(({ isChanged }) => isChanged);
  const changes: LogChanges = { lines: [], inserted: [], retracted: [], contexts: [], remasked: [] };
  await mapInSlices(
    changed.flatMap((update) => update.steps(changes)),
    (step) => step(),
  );
  await registerNames(tx, parts, changes.inserted);
  await retractCalls(tx, changes.retracted);
  await addContexts(tx, changes.contexts);
  await remaskCalls(tx, changes.remasked, (name) => callLog.eraser.pseudonymOf(name));
  const [rows] = await Promise.all([
    mapInSlices(changed, ({ state }) => states.stateRow(sealer, state)),
    changes.lines.length && insertSpans(tx, changes.lines),
  ]);
  await states.saveStates(tx, rows, now());
  return { loaded, changed, inserted: changes.inserted };
}

/** An erasure covers a trace's spans that were still on their way, whether or not they name the user themselves. */
async function eraseLate({ db, callLog }: OtlpParts, traces: states.TraceState[]): Promise<void> {
  const last = traces.length && (await db.erasure.findFirst({ orderBy: { at: 'desc' } }));
  if (!last) return;
  const owners = traces.flatMap(({ traceId, calls, contexts, users }) => {
    const start = [...calls, ...contexts].reduce((first, one) => Math.min(first, one.start), Number.POSITIVE_INFINITY);
    if (Math.floor(start) > last.at.getTime()) return [];
    const traceIds = new Set([traceId, ...calls.flatMap(({ loggedIn }) => loggedIn ?? [])]);
    const names = users.length ? new Set([...users, ...contexts.flatMap(({ user }) => user ?? [])]) : [null];
    return [...traceIds].flatMap((trace_id) =>
      [...names].map((end_user) => JSON.stringify({ started_at: new Date(start), trace_id, end_user })),
    );
  });
  await callLog.eraser.eraseLateLines(owners);
}

export async function storeItems(parts: OtlpParts, items: Arrival<OtlpItem>[]): Promise<void> {
  const { db, catalogue } = parts;
  const spans = items.filter((one): one is Arrival => one.item.type !== 'tool');
  const days = new Set(spans.flatMap(({ item }) => (item.type === 'call' ? Math.floor(item.start / DAY_MS) : [])));
  await ensureDays(
    db,
    Array.from(days, (day) => new Date(day * DAY_MS).toISOString().slice(0, 10)),
  );
  const arrivals = groupBy(spans, ({ actor, item }) => states.stateIdOf(item.traceId, senderOf(actor)));
  const { loaded = [], inserted = [] } = arrivals.size
    ? await db.$transaction((tx) => updateTraces(parts, tx, arrivals))
    : {};
  await eraseLate(parts, loaded);

  // A skill's name with a prefix is another tool only if it was called without going through the gateway.
  const called = new Set(inserted.map(({ span }) => span.skill));
  const tools = items.filter((one): one is Arrival<ToolItem> => one.item.type === 'tool');
  await saveSeenTools(
    parts,
    tools.filter(({ item: { name } }) => called.has(name) || !servedSkillOf(catalogue, name)),
  );
}

/** Compares the states that `choose` names with the log again. */
async function recheck(parts: OtlpParts, choose: (tx: Transaction) => Promise<string[]>): Promise<void> {
  const changed = await parts.db.$transaction(async (tx) => {
    await states.lockStates(tx);
    const ids = await choose(tx);
    return ids.length ? (await updateTraces(parts, tx, new Map(ids.map((id) => [id, []])))).changed : [];
  });
  await eraseLate(
    parts,
    changed.map(({ state }) => state),
  );
}

/** Looks again for the gateway's record of calls that had none when their spans arrived. False if no check is left. */
export async function recheckDueTraces(parts: OtlpParts): Promise<boolean> {
  const at = parts.now();
  const ids = await states.findDueStates(parts.db, at, RECHECKS_AT_ONCE);
  if (!ids.length) return states.hasChecksLeft(parts.db);
  await recheck(parts, (tx) => states.postponeChecks(tx, ids, at).then(() => ids));
  return true;
}

/** Call this after a client's rows are stored. The spans that came before them then give way. */
export const recheckAround = (parts: OtlpParts, calls: ClientCall[]): Promise<void> =>
  recheck(parts, async (tx) => {
    const senders = [...new Set(calls.flatMap(({ actor }) => [senderOf(actor), teamSenderOf(actor)]))];
    const traces = await findTracesAround(tx, calls);
    const ids = traces.flatMap(({ traceId, keyId }) =>
      [...senders, keySenderOf(keyId ?? '')].map((sender) => states.stateIdOf(traceId, sender)),
    );
    return states.existingStates(tx, [...new Set(ids)]);
  });
