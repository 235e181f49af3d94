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
import { registerExternalNames } from '../rollup-names';
import { ensureDays, insertSpans } from '../store';
import type { OtlpItem, ToolItem } from './items';
import { saveSeenTools } from './seen-tools';
import { senderOf, servedSkillOf } from './senders';
import { addContexts, readGatewayCalls, remaskCalls, retractCalls } from './span-rows';
import * as states from './trace-state';
import { type Arrival, type LogChanges, TraceUpdate } from './trace-update';

const RECHECKS_AT_ONCE = 1000;

export interface OtlpParts extends Omit<ActorContext, 'actor'> {
  catalogue: Catalogue;
  callLog: CallLog;
  sealer: states.Sealer;
}

async function linkToGateway(tx: Transaction, updates: TraceUpdate[]): Promise<void> {
  const open = updates.flatMap((update) => update.openCalls.map((call) => ({ update, call })));
  if (!open.length) return;
  const traceIds = [...new Set(open.map(({ update }) => update.state.traceId))];
  const logged = await readGatewayCalls(
    tx,
    traceIds,
    open.map(({ call }) => call),
  );
  if (!logged.length) return;
  const [byTrace, bySkill] = [groupBy(logged, ({ traceId }) => traceId), groupBy(logged, ({ skill }) => skill)];
  const log = { byTrace, bySkill, claimed: new Set<string>() };
  await mapInSlices(open, ({ update, call }) => update.linkToGateway(call, log));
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

/** Each key of `arrivals` is a state's id. A state without arrivals is only compared with the gateway's log again. */
async function updateTraces(parts: OtlpParts, tx: Transaction, arrivals: Map<string, Arrival[]>) {
  const { catalogue, callLog, sealer, now } = parts;
  await states.lockStates(tx);
  await tx.$executeRaw`SET LOCAL jit = off`;
  const loaded = await states.loadStates(tx, sealer, [...arrivals.keys()]);
  const updates = loaded.map((state) => new TraceUpdate(state, catalogue, callLog.rows));
  const additions = updates.flatMap((update) => (arrivals.get(update.state.id) ?? []).map((one) => ({ update, one })));
  await mapInSlices(additions, ({ update, one }) => update.add(one));
  await linkToGateway(tx, updates);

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
  const last = await db.erasure.findFirst({ orderBy: { at: 'desc' } });
  if (!last) return;
  const owners = traces.flatMap(({ traceId, calls, contexts, users }) => {
    const start = [...calls, ...contexts].reduce((first, one) => Math.min(first, one.start), Number.POSITIVE_INFINITY);
    if (Math.floor(start) > last.at.getTime()) return [];
    const owner = { started_at: new Date(start), trace_id: traceId };
    const names = users.length ? new Set([...users, ...contexts.flatMap(({ user }) => user ?? [])]) : [null];
    return [...names].map((name) => JSON.stringify({ ...owner, end_user: name }));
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

/** Looks again for the gateway's record of calls that had none when their spans arrived. False if no check is left. */
export async function recheckTraces(parts: OtlpParts): Promise<boolean> {
  const { db, now } = parts;
  const at = now();
  const ids = await states.findDueStates(db, at, RECHECKS_AT_ONCE);
  if (!ids.length) return states.hasChecksLeft(db);
  const { changed } = await db.$transaction(async (tx) => {
    const result = await updateTraces(parts, tx, new Map(ids.map((id) => [id, []])));
    await states.postponeChecks(tx, ids, at);
    return result;
  });
  await eraseLate(
    parts,
    changed.map(({ state }) => state),
  );
  return true;
}
