// Subscriptions to a server's resources, in either era of the protocol.

import type { Client, RequestOptions } from '@modelcontextprotocol/client';
import type { ForMcpServer } from '@/lib/domain/call/mcp-answer';
import type { SessionOwner } from '@/lib/domain/call/session-owner';
import { succeeds } from '@/lib/util/async';
import { getOrCreate } from '@/lib/util/collections';
import type { McpConnection } from './connection';

type Subscriber = NonNullable<ForMcpServer['subscriber']>;

/** One URI on one link, which its subscribers share. */
interface Watch {
  subscribers: Set<Subscriber>;
  /** In the current era, the stream that brings its updates. */
  stream?: ReturnType<Client['listen']>;
  /** Set while an update waits to be passed on. */
  updateTimer?: NodeJS.Timeout;
}

/** This often, a subscription keeps its session from going idle, and moves to a new link if the old one was lost. */
const RENEW_MS = 5000;
/** An update holds only its URI, so those within this time become one. A flood would otherwise go to each subscriber. */
const GATHER_MS = 50;

const watchesByClient = new WeakMap<Client, Map<string, Watch>>();

function watchesOf(client: Client): Map<string, Watch> {
  return getOrCreate(watchesByClient, client, () => {
    const watches = new Map<string, Watch>();
    client.setNotificationHandler('notifications/resources/updated', ({ params }) => {
      const watch = watches.get(params.uri);
      if (!watch) return;
      watch.updateTimer ??= setTimeout(() => {
        watch.updateTimer = undefined;
        for (const { onUpdate } of watch.subscribers) onUpdate();
      }, GATHER_MS).unref();
    });
    return watches;
  });
}

function leave(client: Client, uri: string, subscriber: Subscriber, { headers }: RequestOptions): void {
  const watches = watchesOf(client);
  const watch = watches.get(uri);
  if (!watch?.subscribers.delete(subscriber) || watch.subscribers.size) return;
  watches.delete(uri);
  void succeeds(watch.stream?.then(({ close }) => close()) ?? client.unsubscribeResource({ uri }, { headers }));
}

async function join(client: Client, uri: string, subscriber: Subscriber, options: RequestOptions): Promise<void> {
  const watches = watchesOf(client);
  const watch = getOrCreate(watches, uri, (): Watch => ({ subscribers: new Set() }));
  if (watch.subscribers.has(subscriber)) return;
  watch.subscribers.add(subscriber);
  try {
    // Each subscriber asks, because the server may refuse one end user and accept another.
    if (client.getProtocolEra() !== 'modern') await client.subscribeResource({ uri }, options);
    else {
      watch.stream ??= client.listen({ resourceSubscriptions: [uri] }, { timeout: options.timeout });
      void (await watch.stream).closed.then(() => watches.get(uri) === watch && watches.delete(uri));
    }
  } catch (error) {
    leave(client, uri, subscriber, options);
    throw error;
  }
}

/** Subscribes on the owner's link, and stays subscribed until the subscriber's signal aborts. */
export async function watchResource(
  connection: McpConnection,
  first: Client,
  { uri, owner, subscriber }: { uri: string; owner?: SessionOwner; subscriber: Subscriber },
  options: RequestOptions,
): Promise<void> {
  const { signal } = subscriber;
  let client = first;
  const end = (): void => leave(client, uri, subscriber, options);
  await join(client, uri, subscriber, options);
  if (signal.aborted) return end();
  const renew = () =>
    connection.withLink({ owner }, async (link) => {
      if (signal.aborted) return;
      if (link.client !== client) end();
      client = link.client;
      await join(client, uri, subscriber, { headers: options.headers });
    });
  const timer = setInterval(() => void succeeds(renew()), RENEW_MS).unref();
  signal.addEventListener('abort', () => {
    clearInterval(timer);
    end();
  });
}
