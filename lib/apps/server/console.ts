import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Sessions } from '@/lib/control/access';
import { packagePath } from '@/lib/platform/paths';
import { messages } from '@/messages';

/** The pages that sign people in, and the scripts and styles of all pages, which hold no data. */
const OPEN_TO_ALL = /^\/(sign-in|join|connect-account|icon\.svg|_next\/static\/[^?]*)(\?|$)/;
const DEV_TOOLING = /^\/(_next\/|__nextjs)/;
const PAGE_HEADERS = {
  'content-security-policy': "frame-ancestors 'none'; object-src 'none'; base-uri 'none'; img-src 'self' data: blob:",
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

/** Without the database no session can be checked, so this page is shown in place of every other. */
const NO_DATABASE = `<!doctype html><title>SkillOps</title><meta http-equiv="refresh" content="5">
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<body style="font: 1rem/1.6 system-ui; max-width: 34rem; margin: 20vh auto; padding: 0 1.5rem">${Object.entries(
  messages,
)
  .map(([locale, { status }]) => `<div lang="${locale}"><h2>${status.database}</h2><p>${status.databaseText}</p></div>`)
  .join('')}`;

interface ConsolePages {
  handle(request: IncomingMessage, response: ServerResponse, sessions: Sessions): Promise<void>;
  close(): Promise<void>;
}

/** The console: Next.js, behind a check that the visitor has signed in. */
export async function startConsolePages(httpServer: Server, dev: boolean): Promise<ConsolePages> {
  const { default: next } = await import('next');
  const app = next({ dev, dir: packagePath(), httpServer });
  await app.prepare();
  const render = app.getRequestHandler();
  return {
    async handle(request, response, sessions) {
      const url = request.url ?? '/';
      // A browser asks for this when it has not seen the page's own icon yet, as after Back.
      if (url === '/favicon.ico') return void response.writeHead(308, { location: '/icon.svg' }).end();
      const isOpen = (OPEN_TO_ALL.test(url) && !/\/(\.|%2e){2}|\\/i.test(url)) || (dev && DEV_TOOLING.test(url));
      const session = isOpen ? null : await sessions.find(request.headers).catch(() => 'unknown' as const);
      if (session === 'unknown') {
        response.writeHead(503, { 'content-type': 'text/html; charset=utf-8' }).end(NO_DATABASE);
        return;
      }
      if (!isOpen && !session) {
        response
          .writeHead(307, { location: url === '/' ? '/sign-in' : `/sign-in?next=${encodeURIComponent(url)}` })
          .end();
        return;
      }
      for (const [name, value] of Object.entries(PAGE_HEADERS)) response.setHeader(name, value);
      if (session?.cookies.length) response.setHeader('set-cookie', session.cookies);
      await render(request, response);
    },
    close: () => app.close(),
  };
}
