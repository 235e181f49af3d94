// The control role: the skills folder, the console and the whole API. No other role loads this file.

import type { Server } from 'node:http';
import pLimit from 'p-limit';
import { addControlRoutes } from '@/lib/api/control-routes';
import type { Api } from '@/lib/api/routes';
import type { ControlServices, Services } from '@/lib/api/services';
import { hasAdmin, issueLink, openSessions } from '@/lib/control/access';
import { syncSkills } from '@/lib/control/changes/reviews';
import type { SyncResult } from '@/lib/control/changes/reviews/schema';
import { formatProblem, scanSkills } from '@/lib/control/sources/folder';
import { SYSTEM } from '@/lib/domain/access/actor';
import { isCheckout } from '@/lib/platform/paths';
import type { Settings } from '@/lib/platform/settings';
import { CommandError, Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import type { Defer } from './background';
import { startConsolePages } from './console';
import type { Listener } from './http';
import type { ServeOptions } from './roles';
import { watchSkills } from './watch-skills';

const PROBLEMS_SHOWN = 20;

export interface Control {
  /** Takes in the skills folder, and adds its routes. `notice` has the link that creates the first admin. */
  start(services: Services, api: Api, baseUrl: string): Promise<{ pages: Listener; notice: string }>;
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

const scanFolder = (settings: Settings) => scanSkills(settings.skillsDir, { ...settings, useCache: true });

/** Scans take turns, or an older one could land last and propose what the folder no longer holds. */
function rescanner(settings: Settings, releaseAtOnce: boolean): ControlServices['rescan'] {
  const inTurn = pLimit(1);
  return (context) => inTurn(async () => syncSkills(context, await scanFolder(settings), { releaseAtOnce }));
}

/** Does what needs no database, so that it can run while the database opens. */
export async function prepareControl(
  settings: Settings,
  options: ServeOptions,
  httpServer: Server,
  defer: Defer,
): Promise<Control> {
  const [scan, pages] = await Promise.all([
    scanFolder(settings),
    options.console ? startConsolePages(httpServer, options.dev && isCheckout) : null,
  ]);
  defer(() => pages?.close());
  const errors = scan.problems.filter(({ severity }) => severity === 'error');
  if (options.strict && errors.length) {
    for (const error of errors) console.error(formatProblem(error));
    throw new CommandError(
      'Not starting, because of --strict. Fix the errors above, or start without it to leave those skills out.',
    );
  }
  return {
    async start(services, api, baseUrl) {
      const context = { ...services, actor: SYSTEM };
      // A replica needs no skills folder, so a missing folder is not reported as a problem.
      const isFolderless = settings.databaseUrl && !scan.complete && services.catalogue.skills.size;
      const synced = isFolderless
        ? { reviews: [], problems: [], switches: [] }
        : await syncSkills(context, scan, { releaseAtOnce: options.dev });
      report(services, synced);
      const rescan = rescanner(settings, options.dev);
      if (options.dev) defer(watchSkills(settings, async () => report(services, await rescan(context))));
      const sessions = await openSessions(services, baseUrl, settings.oidc);
      services.sessions.find = sessions.find;
      addControlRoutes(api, { ...services, sessions, rescan });
      const setup = (await hasAdmin(services.db))
        ? null
        : await issueLink({ ...context, origin: baseUrl }, { purpose: 'setup', role: 'admin' });
      return {
        notice: setup ? `\n\nOpen this link to create the admin. It works once, for a day:\n\n  ${setup.url}\n` : '',
        async pages(request, response) {
          if (!pages) throw new Refusal('not_found', msg('request.no_console'));
          return pages.handle(request, response, sessions);
        },
      };
    },
  };
}
