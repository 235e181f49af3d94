// What the processes of one command ask each other, so that together they behave as one server.

import type { Services } from '@/lib/api/services';
import { callsAreComing, expectCalls, HAS_FEW_CORES } from '@/lib/platform/pacing';
import { withTimeout } from '@/lib/util/async';
import { databaseUnavailable } from '@/lib/util/reasons';
import type { Siblings } from './siblings';

/** How long to wait for an answer that is useful, but not needed. */
const BRIEF_WAIT_MS = 2000;
const TELL_BUSY_MS = 250;

export const questionsOf = ({ revisions, callLog, keyring, mcpServers, metrics, sessions }: Services) => ({
  ping: () => true,
  catchUp: (options?: { isStop: boolean }) => revisions.catchUp(options),
  catchUpBriefly: () => revisions.catchUpBriefly(),
  settleLog: () => callLog.settle(),
  eraseRefused: () => callLog.eraseRefused(),
  saveKeyUse: () => keyring.saveUse(),
  readOffer: (server: string) => mcpServers.readOffer(server),
  toolsChanged: () => mcpServers.onToolsChanged(),
  callsAreComing: () => expectCalls(3 * TELL_BUSY_MS),
  readMetrics: () => metrics.registry.getMetricsAsJSON(),
  findSession: (cookie: string) => sessions.find({ cookie }).catch(() => 'unknown' as const),
});

export type ServerSiblings = Siblings<ReturnType<typeof questionsOf>>;

/** Keeps the last figures of a process that does not answer. If a sum fell, Prometheus would assume a restart. */
function metricsReader(siblings: ServerSiblings): () => Promise<object[][]> {
  const latest = new Map<string, object[]>();
  return async () => {
    const reads = siblings.others.map(async (other) =>
      latest.set(other.name, await siblings.ask(other, 'readMetrics')),
    );
    await withTimeout(BRIEF_WAIT_MS, Promise.allSettled(reads));
    return [...latest.values()];
  };
}

export function joinSiblings(services: Services, siblings: ServerSiblings): void {
  const { revisions, callLog, keyring, mcpServers, metrics } = services;
  const { self, others } = siblings;
  const gateways = others.filter(({ gateway }) => gateway);
  const [first, control] = [others.find(({ isFirst }) => isFirst), others.find(({ control }) => control)];
  if (others.length) metrics.ofOthers = metricsReader(siblings);
  if (self.control && gateways.length) {
    revisions.others = async (method, options) => !(await siblings.askAll(gateways, method, options)).includes(false);
    callLog.alsoSettles.push(() => siblings.askAll(gateways, 'settleLog'));
    callLog.alsoErases = () => siblings.askAll(gateways, 'eraseRefused');
    keyring.alsoSaves = () => withTimeout(BRIEF_WAIT_MS, siblings.askAll(gateways, 'saveKeyUse'));
  }
  // A server on stdio may not work beside a second copy of itself, so the gateway's copy is the one that is read.
  if (self.control && first) mcpServers.readOffer = (server) => siblings.ask(first, 'readOffer', server);
  if (!control) return;
  if (HAS_FEW_CORES)
    setInterval(() => callsAreComing() && siblings.askAll([control], 'callsAreComing'), TELL_BUSY_MS).unref();
  mcpServers.onToolsChanged = () => void siblings.askAll([control], 'toolsChanged');
  services.sessions.find = async ({ cookie }) => {
    const session = cookie === undefined ? null : await siblings.ask(control, 'findSession', cookie);
    if (session === 'unknown') throw databaseUnavailable();
    return session;
  };
}
