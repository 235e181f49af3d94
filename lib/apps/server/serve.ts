import { existsSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { getRequestListener } from '@hono/node-server';
import { McpEndpoint } from '@/lib/api/mcp/endpoint';
import { createApi } from '@/lib/api/routes';
import type { Services } from '@/lib/api/services';
import { hasAdmin, issueLink } from '@/lib/control/access';
import type { SyncResult } from '@/lib/control/changes/reviews/schema';
import { formatProblem, scanSkills } from '@/lib/control/sources/folder';
import { SYSTEM } from '@/lib/domain/access/actor';
import { checkSandbox } from '@/lib/gateway/runtimes/process';
import { lockDataFolder, markStopping } from '@/lib/platform/data-folder';
import { openDatabase } from '@/lib/platform/db';
import { noteFailure } from '@/lib/platform/failures';
import { causeOf, log, logError } from '@/lib/platform/log';
import { isCheckout } from '@/lib/platform/paths';
import { baseUrlOf, type Settings } from '@/lib/platform/settings';
import { withTimeout } from '@/lib/util/async';
import { CommandError, Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import type { Defer } from './background';
import { startConsolePages } from './console';
import { HttpServer } from './http';
import { startServices } from './services';
import { watchSkills } from './watch-skills';

const GRACE_MS = 60_000;
/** For all the parts together. Past it each still gets a moment, so one that hangs does not keep the others from stopping. */
const CLEAN_UP_MS = { all: 12_000, each: 250 };
const PROBLEMS_SHOWN = 20;
/** Paths for programs, which get a refusal in JSON and never a page. */
const API_PATHS = /^\/(api|mcp|metrics|v1|\.well-known)([/?]|$)/;

export interface ServeOptions {
  dev: boolean;
  strict: boolean;
  console: boolean;
}

function report({ catalogue }: Services, { problems, reviews }: SyncResult): void {
  const errorsFirst = problems.toSorted((a, b) => a.severity.localeCompare(b.severity));
  for (const problem of errorsFirst.slice(0, PROBLEMS_SHOWN)) console.log(formatProblem(problem));
  if (problems.length > PROBLEMS_SHOWN)
    console.log(`...and ${problems.length - PROBLEMS_SHOWN} more, which \`skillops validate\` lists.`);
  const waiting = reviews.length
    ? ` Changed in the folder, and waiting for approval: ${reviews.map(({ skill }) => skill).join(', ')}.`
    : '';
  console.log(`Skills loaded: ${catalogue.skills.size}.${waiting}`);
}

/** Gives the function that lets running calls finish. */
async function start(settings: Settings, options: ServeOptions, defer: Defer): Promise<() => Promise<void>> {
  if (settings.sandbox) await checkSandbox(settings.sandbox);
  defer(await lockDataFolder(settings.dataDir));
  const httpServer = new HttpServer(settings);
  const baseUrl = baseUrlOf({ ...settings, port: await httpServer.listen() });

  const isNew = !settings.databaseUrl && !existsSync(path.join(settings.dataDir, 'postgres'));
  console.log(
    settings.databaseUrl
      ? 'Connecting to Postgres...'
      : `${isNew ? 'Creating' : 'Opening'} the database in ${settings.dataDir}...`,
  );
  const [database, scan, pages] = await Promise.all([
    openDatabase(settings, { holdsFolder: true }),
    scanSkills(settings.skillsDir, settings),
    options.console ? startConsolePages(httpServer.server, options.dev && isCheckout) : null,
  ]);
  defer(() => database.close());
  defer(() => pages?.close());

  const errors = scan.problems.filter(({ severity }) => severity === 'error');
  if (options.strict && errors.length) {
    for (const error of errors) console.error(formatProblem(error));
    throw new CommandError(
      'Not starting, because of --strict. Mend the errors above, or start without it to leave those skills out.',
    );
  }
  const { services, synced } = await startServices(database, {
    settings,
    baseUrl,
    scan,
    releaseAtOnce: options.dev,
    now: () => new Date(),
    defer,
  });
  const context = { ...services, actor: SYSTEM };
  report(services, synced);
  if (options.dev) defer(watchSkills(settings, async () => report(services, await services.rescan(context))));
  const setup = (await hasAdmin(services.db))
    ? null
    : await issueLink({ ...context, origin: baseUrl }, { purpose: 'setup', role: 'admin' });

  const mcp = new McpEndpoint(services);
  mcp.notifyChanges();
  services.revisions.afterChange(() => mcp.notifyChanges());
  const api = getRequestListener(createApi(services, mcp).fetch);
  httpServer.open(async (request, response) => {
    if (API_PATHS.test(request.url ?? '')) return api(request, response);
    if (!pages) throw new Refusal('not_found', msg('request.no_console'));
    return pages.handle(request, response, services.sessions);
  });
  async function drain(): Promise<void> {
    markStopping(settings.dataDir);
    await Promise.all([httpServer.drain(), mcp.endStreams()]);
    while (services.gateway.running) await sleep(20);
  }
  const invitation = setup
    ? `\n\nOpen this link to create the admin. It works once, for a day:\n\n  ${setup.url}\n`
    : '';
  if (settings.embeddings)
    console.log(`Embedding the skills, which takes minutes the first time. ${baseUrl} answers meanwhile.`);
  void services.router.loaded().then(() => {
    httpServer.isReady = () => services.callLog.hasRoom();
    console.log(`\nSkillOps is ready at ${baseUrl}${invitation}`);
  });
  return drain;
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
  // The last resort, for a library's promise that nobody hears when something outside fails.
  process.on('unhandledRejection', (error) => {
    logError(error);
    noteFailure('unexpected', error);
  });
  try {
    const drain = await start(settings, options, (cleanUp) => cleanUps.unshift(cleanUp));
    await stopping;
    console.log('Stopping, once running calls have finished...');
    await withTimeout(GRACE_MS, drain());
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
