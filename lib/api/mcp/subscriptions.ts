// What each listening client is told: changes of lists, and updates of the resources that it has subscribed to.

import type { ServerResponse } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import {
  InMemoryServerEventBus,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  type ServerEvent,
  type ServerEventBus,
} from '@modelcontextprotocol/server';
import { type Actor, originalIdOf } from '@/lib/domain/access/actor';
import type { SessionOwner } from '@/lib/domain/call/session-owner';
import { contentKindOf } from '@/lib/domain/skill/mcp-content';
import { succeeds } from '@/lib/util/async';
import { getOrCreate } from '@/lib/util/collections';
import { isObject, type JsonObject } from '@/lib/util/json';
import { type ContextNames, withContextHeaders } from '../context-headers';
import { type McpRequestContext, type McpServices, subjectOfCall } from './context';
import {
  type ContentRequest,
  callContentSkill,
  contentEntriesOf,
  contentSkills,
  mayAskServer,
  relayed,
} from './server-content';
import { findResource, resourceUris } from './server-resources';

const MAX_PER_CLIENT = 100;
const MAX_PER_KEY = 2000;
/** A legacy client's subscriptions outlast its stream by this much, so that it can open another. */
const WITHOUT_STREAM_MS = 60_000;

interface Subscription {
  controller: AbortController;
  /** Whether its server's address has changed, which closes the connection that it was made on. */
  hasMoved(): boolean;
  /** Sends the same request again, with the rights that its caller has now. */
  renew(actor: Actor): Promise<void>;
}

/** One client: a `subscriptions/listen` request, or a legacy session. */
interface ListeningClient {
  context: McpRequestContext;
  /** The `_meta` of its `subscriptions/listen`. */
  meta?: JsonObject;
  bus: InMemoryServerEventBus;
  /** By the URI that the client named. */
  subscriptions: Map<string, Subscription>;
  streams: number;
  endTimer?: NodeJS.Timeout;
}

function isOwner({ context, meta }: ListeningClient, { callerId, subject, user }: SessionOwner): boolean {
  const named = withContextHeaders<ContextNames>(meta ?? {}, context.headers);
  const { actor } = context;
  const own = [originalIdOf(actor), subjectOfCall(context, named) ?? null, named.user ?? actor.email ?? null];
  return isDeepStrictEqual(own, [callerId, subject, user]);
}

function unsubscribe({ subscriptions }: ListeningClient, uri: string): void {
  subscriptions.get(uri)?.controller.abort();
  subscriptions.delete(uri);
}

/** A subscription outlasts its stream, so a person's rights are read again. */
function dropWhatIsNotOffered(listener: ListeningClient): void {
  const { context, meta, subscriptions } = listener;
  const { grant } = context.actor;
  const actor = grant ? context.services.keyring.grants.actorOf(grant.id) : context.actor;
  for (const uri of subscriptions.keys()) {
    const skill = resourceUris(context, meta).resolve(uri)?.skill;
    if (!actor || !skill?.isOn || !mayAskServer({ ...context, actor }, skill)) unsubscribe(listener, uri);
  }
}

/** Each client has a bus of its own, so that none hears of another's resources. */
export class Subscriptions {
  /** By session, or by the response of a client that has none. */
  private readonly listeners = new Map<string | ServerResponse, ListeningClient>();
  private listed = { prompt: '', resources: '' };

  /** `shared` has the events that are for every client. */
  constructor(
    private readonly services: McpServices,
    shared: ServerEventBus,
  ) {
    shared.subscribe((event) => this.publish(event));
    services.mcpServers.onResourcesChanged = (server, owner) =>
      this.publish(
        { kind: 'resources_list_changed' },
        (listener) =>
          contentSkills(listener.context, 'resources').some((one) => one.server === server && one.isOn) &&
          (!owner || isOwner(listener, owner)),
      );
  }

  /** The events for a legacy client's GET stream. */
  openStream(context: McpRequestContext, outgoing: ServerResponse): ServerEventBus {
    return this.attach(context, outgoing).bus;
  }

  /** The events for a `subscriptions/listen`. It leaves in the request only the resources that could be subscribed to. */
  async listen(context: McpRequestContext, outgoing: ServerResponse, params: unknown): Promise<ServerEventBus> {
    const { notifications, _meta } = Object(params);
    const listener = this.attach(context, outgoing);
    listener.meta = isObject(_meta) ? _meta : undefined;
    const asked: unknown = notifications?.resourceSubscriptions;
    if (!Array.isArray(asked) || !asked.every((uri) => typeof uri === 'string')) return listener.bus;
    const uris = [...new Set(asked)].slice(0, MAX_PER_CLIENT);
    // Each counts against the key's rate, as it does for a legacy client.
    for (const _ of uris.slice(1)) this.services.keyring.countRequest(context.actor);
    const request = { _meta: listener.meta };
    await Promise.all(uris.map((uri) => succeeds(this.subscribe(listener, context, uri, request))));
    notifications.resourceSubscriptions = uris.filter((uri) => listener.subscriptions.has(uri));
    return listener.bus;
  }

  /** The two methods with which a legacy client subscribes. */
  serve(server: Server, context: McpRequestContext): void {
    const id = context.session?.subject;
    server.setRequestHandler(
      'resources/subscribe',
      relayed(context, async ({ uri, _meta }, request) => {
        if (!id)
          throw new ProtocolError(ProtocolErrorCode.InvalidRequest, 'A subscription needs the Mcp-Session-Id header.');
        findResource(resourceUris(context, _meta), uri);
        const listener = this.listenerOf(id, context);
        if (!listener.streams) this.endLater(id, listener);
        await this.subscribe(listener, context, uri, request);
        return {};
      }),
    );
    server.setRequestHandler('resources/unsubscribe', ({ params: { uri } }) => {
      const listener = id && this.listeners.get(id);
      if (listener) unsubscribe(listener, uri);
      return {};
    });
  }

  /** After any change: ends or moves the subscriptions that it affects, and announces changed lists. */
  notifyChanges(): void {
    const listed = { prompt: '', resources: '' };
    for (const { enabled, stage, stable, rollout, shown } of contentEntriesOf(this.services.catalogue.skills)) {
      const kind = contentKindOf(shown.definition);
      if (enabled && stage === 'live' && (kind === 'prompt' || kind === 'resources'))
        listed[kind] += [stable?.hash, rollout?.id, rollout?.percent].join('');
    }
    if (listed.prompt !== this.listed.prompt) this.publish({ kind: 'prompts_list_changed' });
    if (listed.resources !== this.listed.resources) this.publish({ kind: 'resources_list_changed' });
    this.listed = listed;
    for (const listener of this.listeners.values()) {
      dropWhatIsNotOffered(listener);
      for (const [uri, { hasMoved, renew }] of [...listener.subscriptions]) {
        if (!hasMoved()) continue;
        unsubscribe(listener, uri);
        void succeeds(renew(listener.context.actor));
      }
    }
  }

  unsubscribeAll(id: string | ServerResponse): void {
    const listener = this.listeners.get(id);
    if (listener) for (const uri of listener.subscriptions.keys()) unsubscribe(listener, uri);
  }

  private publish(event: ServerEvent, isFor: (listener: ListeningClient) => boolean = () => true): void {
    for (const listener of this.listeners.values()) if (isFor(listener)) listener.bus.publish(event);
  }

  private listenerOf(id: string | ServerResponse, context: McpRequestContext): ListeningClient {
    const listener = getOrCreate(this.listeners, id, () => ({
      context,
      bus: new InMemoryServerEventBus(),
      subscriptions: new Map(),
      streams: 0,
    }));
    // A session can go on under a new grant.
    return Object.assign(listener, { context });
  }

  private attach(context: McpRequestContext, outgoing: ServerResponse): ListeningClient {
    const id = context.session?.subject ?? outgoing;
    const listener = this.listenerOf(id, context);
    clearTimeout(listener.endTimer);
    // A person may come back with fewer rights.
    dropWhatIsNotOffered(listener);
    listener.streams++;
    outgoing.once('close', () => {
      if (--listener.streams) return;
      if (context.session && listener.subscriptions.size) this.endLater(id, listener);
      else this.end(id);
    });
    return listener;
  }

  private endLater(id: string | ServerResponse, listener: ListeningClient): void {
    clearTimeout(listener.endTimer);
    listener.endTimer = setTimeout(() => this.end(id), WITHOUT_STREAM_MS).unref();
  }

  private end(id: string | ServerResponse): void {
    this.unsubscribeAll(id);
    this.listeners.delete(id);
  }

  private requireRoom({ subscriptions, context }: ListeningClient): void {
    let ofKey = 0;
    for (const other of this.listeners.values())
      if (originalIdOf(other.context.actor) === originalIdOf(context.actor)) ofKey += other.subscriptions.size;
    if (subscriptions.size < MAX_PER_CLIENT && ofKey < MAX_PER_KEY) return;
    const limits = `A client may subscribe to ${MAX_PER_CLIENT} resources, and a key to ${MAX_PER_KEY}.`;
    throw new ProtocolError(ProtocolErrorCode.InvalidRequest, limits);
  }

  private async subscribe(
    listener: ListeningClient,
    context: McpRequestContext,
    uri: string,
    request: ContentRequest,
  ): Promise<void> {
    if (listener.subscriptions.has(uri)) return;
    const found = findResource(resourceUris(context, request._meta), uri);
    this.requireRoom(listener);
    const controller = new AbortController();
    const connectionNow = () => this.services.mcpServers.connections.get(found.skill.server);
    const connection = connectionNow();
    listener.subscriptions.set(uri, {
      controller,
      hasMoved: () => connectionNow() !== connection,
      renew: (actor) => this.subscribe(listener, { ...context, actor }, uri, { _meta: request._meta }),
    });
    const onUpdate = (): void => {
      // The SDK's stream would keep every event that its client does not read.
      if (!listener.context.outgoing.writableNeedDrain) listener.bus.publish({ kind: 'resource_updated', uri });
    };
    const subscriber = { signal: controller.signal, onUpdate };
    await callContentSkill(context, found.skill, { subscribe: found.uri }, request, { subscriber }).catch((error) => {
      if (!controller.signal.aborted) unsubscribe(listener, uri);
      throw error;
    });
  }
}
