// `/.well-known/agent-skills`, with a key as a bearer or under `/k/KEY`.

import type { IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import type { Hono } from 'hono';
import { z } from 'zod';
import { skillArchive, skillIndex } from '@/lib/control/laptops';
import { INDEX_FOLDER } from '@/lib/control/laptops/schema';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { text } from '@/lib/util/zod-fields';
import { readContextHeaders } from './context-headers';
import { authenticate } from './credentials';
import { parseInput } from './request';
import type { Services } from './services';

/** An address that ends in a slash gives `//k/` when the rest is added to it. */
const KEY_PATH = /^\/+k\//i;
const KEY_IN_PATH = /^\/+k\/([\w-]+)\/*(\/\.well-known\/agent-skills\/[\w-]+\.\w+(?:\?.*)?)$/;
const HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' };
const querySchema = z.object({ subject: text(256).optional() });

const withKeyInPath = new WeakSet<IncomingMessage>();

/** Moves a key from the path to its header before anything else sees the request, so that no log or redirect holds it. */
export function takeKeyFromPath(request: IncomingMessage): void {
  if (!request.url || !KEY_PATH.test(request.url)) return;
  const [, key, rest] = KEY_IN_PATH.exec(request.url) ?? [];
  request.url = rest ?? '/k/';
  if (!key) throw new Refusal('not_found', msg('access.key_path_only_index'));
  request.headers.authorization = `Bearer ${key}`;
  withKeyInPath.add(request);
}

export function serveSkillIndex(api: Hono<{ Bindings: HttpBindings }>, services: Services): void {
  api.get(`${INDEX_FOLDER}/:file`, async ({ req, env: { incoming } }) => {
    const { actor } = await authenticate(services, incoming, 'install');
    if (withKeyInPath.has(incoming) && actor.role !== 'device')
      throw new Refusal('forbidden', msg('access.key_path_only_device'));
    const subject =
      parseInput(querySchema, { subject: req.query('subject') || undefined }).subject ??
      readContextHeaders(incoming).subject ??
      undefined;
    const context = { db: services.db, catalogue: services.catalogue, actor };
    const file = req.param('file');
    if (file === 'index.json') return Response.json(await skillIndex(context, subject), { headers: HEADERS });
    const archive = await skillArchive(context, file.replace(/\.zip$/, ''), subject);
    return new Response(archive as BodyInit, { headers: { ...HEADERS, 'content-type': 'application/zip' } });
  });
}
