import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { passedOn } from '@/lib/api/credentials';
import { McpEndpoint } from '@/lib/api/mcp/endpoint';
import { createApi } from '@/lib/api/routes';
import type { Services } from '@/lib/api/services';
import { checkSandbox } from '@/lib/gateway/runtimes/process';
import { lockDataFolder, markStopping } from '@/lib/platform/data-folder';
import { openDatabase } from '@/lib/platform/db';
import { noteFailure } from '@/lib/platform/failures';
import { causeOf, log, logError } from '@/lib/platform/log';
import { baseUrlOf, type Settings } from '@/lib/platform/settings';
import { withTimeout } from '@/lib/util/async';
import { CommandError } from '@/lib/util/errors';
import type { Defer } from './background';
import { Child, tellParent, waitForParent } from './children';
import { createDispatcher } from './dispatch';
import { forwardUpgrade } from './forward';
import { HttpServer } from './http';
import { adoptLeftovers, processFolder } from './process-folders';
import { joinSiblings, questionsOf, type ServerSiblings } from './questions';
import { planProcesses, type ServeOptions, type ServerProcess } from './roles';
import { startServices } from './services';
import { Siblings } from './siblings';

const GRACE_MS = 60_000;
/** All parts share `all` to stop. After that each still gets `each`, so one that hangs does not keep the others from stopping. */
const CLEAN_UP_MS = { all: 12_000, each: 250 };

async function claimFolderAndPort(settings: Settings, plan: ServerProcess[], httpServer: HttpServer, defer: Defer) {
  if (settings.sandbox) await checkSandbox(settings.sandbox);
  defer(await lockDataFolder(settings.dataDir));
  adoptLeftovers(settings.dataDir, plan);
  const port = await httpServer.listen();
  const isNew = !settings.databaseUrl && !existsSync(path.join(settings.dataDir, 'postgres'));
  console.log(
    settings.databaseUrl
      ? 'Connecting to Postgres...'
      : `${isNew ? 'Creating' : 'Opening'} the database in ${settings.dataDir}...`,
  );
  return { port, listener: undefined };
}

/** Opens this process's private socket, which takes its siblings' questions and the requests that they pass on. */
function listenToSiblings(httpServer: HttpServer, siblings: ServerSiblings, services: Services): Promise<void> {
  const known = questionsOf(services);
  const inner = createServer({ requestTimeout: 0 }, (request, response) => {
    // A forwarded request always has this header, so no client can ask a sibling's question. It may be empty.
    if (request.headers['x-forwarded-for'] === undefined) return siblings.answer(known, request, response);
    passedOn.add(request);
    return httpServer.server.emit('request', request, response);
  });
  return httpServer.alsoListen(inner, siblings.socketOf(siblings.self));
}

/** Starts this process's roles. Gives the function that lets running calls finish. */
async function start(given: Settings, options: ServeOptions, defer: Defer): Promise<() => Promise<void>> {
  const plan = planProcesses(options, given);
  const self = plan.find(({ name }) => name === (options.child ?? 'first')) as ServerProcess;
  const settings = { ...given, processDir: processFolder(given.dataDir, self) };
  const httpServer = new HttpServer(settings);
  const claimed = self.isFirst ? await claimFolderAndPort(settings, plan, httpServer, defer) : null;
  const siblings: ServerSiblings = new Siblings(self, plan, settings.dataDir);
  const children = self.isFirst ? siblings.others.map((other) => new Child(other)) : [];

  async function connect() {
    const { port, listener } = claimed ?? (await waitForParent());
    return { port, listener, database: await openDatabase(settings, { holdsFolder: self.isFirst }) };
  }
  const [{ port, listener, database }, control] = await Promise.all([
    connect(),
    self.control
      ? import('./control').then(({ prepareControl }) => prepareControl(settings, options, httpServer.server, defer))
      : null,
  ]);
  defer(() => database.close());
  const stopChildren = () => Promise.all(children.map((child) => child.stop()));
  defer(stopChildren);
  const baseUrl = baseUrlOf({ ...settings, port });
  const { services, background } = await startServices(database, { settings, self, baseUrl, defer });
  joinSiblings(services, siblings);
  const mcp = new McpEndpoint(services);
  mcp.notifyChanges();
  services.revisions.afterChange(() => mcp.notifyChanges());
  const api = createApi(services, mcp);
  const ofControl = await control?.start(services, api, baseUrl);
  if (self.worker) await (await import('./worker')).startWorker(services, background, baseUrl, defer);

  if (siblings.others.length) {
    await listenToSiblings(httpServer, siblings, services);
    // Control may have answered a change while this socket was still closed.
    if (self.gateway && !self.isFirst) await services.revisions.catchUpBriefly();
  }
  const ofChildren = await Promise.all(children.map((child) => child.start(port, httpServer.server)));
  httpServer.open(createDispatcher(services, api, siblings, ofControl?.pages));
  const consoleProcess = options.dev && siblings.others.find((other) => other.control);
  if (consoleProcess)
    httpServer.server.on('upgrade', (request, socket) =>
      forwardUpgrade(request, socket, siblings.socketOf(consoleProcess)),
    );

  const notice = [ofControl?.notice, ...ofChildren].join('');
  if (settings.embeddings && self.isFirst)
    console.log(`Embedding the skills, which takes minutes the first time. ${baseUrl} answers meanwhile.`);
  void services.router.loaded().then(() => {
    httpServer.isReady = () => services.callLog.hasRoom();
    if (self.isFirst) console.log(`\nSkillOps is ready at ${baseUrl}${notice}`);
  });
  if (listener) httpServer.server.listen(listener);
  if (!self.isFirst) await tellParent({ notice });
  return async () => {
    if (self.isFirst) markStopping(settings.dataDir);
    void stopChildren();
    await Promise.all([httpServer.drain(), mcp.endStreams()]);
    while (services.gateway.running) await sleep(20);
    // A child's running calls have the same time to finish as this process's own.
    await Promise.all(children.filter(({ isGateway }) => isGateway).map((child) => child.stop()));
  };
}

/** Resolves at the first SIGINT or SIGTERM. A later one ends the process at once. */
function stopRequested(): Promise<void> {
  let firstAt: number | undefined;
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
      process.on(signal, () => {
        firstAt ??= performance.now();
        // One Ctrl-C arrives twice under npm: from the terminal, and passed on.
        if (performance.now() - firstAt > 500) process.exit(1);
        resolve();
      });
    }
  });
}

/** Runs the server until it is told to stop. Its parts stop in the reverse order of their start. */
export async function serve(settings: Settings, options: ServeOptions): Promise<void> {
  const cleanUps: (() => unknown)[] = [];
  const stopping = stopRequested();
  // A closed terminal must not stop the server from finishing its calls.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  // A library may leave a rejection unhandled when a service fails. That must not end the server.
  process.on('unhandledRejection', (error) => {
    logError(error);
    noteFailure('unexpected', error);
  });
  try {
    const drain = await start(settings, options, (cleanUp) => cleanUps.unshift(cleanUp));
    await stopping;
    if (!options.child) console.log('Stopping, once running calls have finished...');
    await withTimeout(GRACE_MS, drain());
  } catch (error) {
    if (!options.child || !(error instanceof CommandError)) throw error;
    await tellParent({ failure: error.message });
  } finally {
    const deadline = performance.now() + CLEAN_UP_MS.all;
    for (const cleanUp of cleanUps) {
      const stopped = Promise.resolve()
        .then(cleanUp)
        .catch((error) => log.warn(`While stopping: ${causeOf(error)}`));
      await withTimeout(Math.max(deadline - performance.now(), CLEAN_UP_MS.each), stopped);
    }
  }
}
