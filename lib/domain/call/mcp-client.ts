// What a running call can say to the MCP client that made it, in terms that hold for both eras of the protocol.

import { isObject, type JsonObject } from '@/lib/util/json';

/** A session's header stores these by position, so a new one goes last. */
export const CAPABILITIES = [
  'elicitation.form',
  'elicitation.url',
  'sampling',
  'sampling.tools',
  'sampling.context',
  'roots',
] as const;
export type Capability = (typeof CAPABILITIES)[number];

export const LOG_LEVELS = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'];

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

export interface Notice {
  method: string;
  params?: JsonObject;
}

/** A request of a server to its client: an elicitation, a sampling, or the list of roots. */
export type Question = Notice;

export interface McpClient {
  readonly isLegacy: boolean;
  readonly capabilities: readonly Capability[];
  /** The lowest level of log message that it wants. Without one, it wants none. */
  readonly logLevel?: string;
  /** With no number, only the message is new. */
  progress(report: Partial<Progress>): void;
  notify(notice: Notice): void;
  /** Gives each answer under its question's key, or rejects with `Unanswered`. Aborting `withdrawn` takes the questions back. */
  ask(questions: Record<string, Question>, withdrawn: AbortSignal): Promise<Record<string, JsonObject>>;
  /** If the request fails, the client gets this JSON-RPC error, and can act on it. */
  failWith(error: { code: number; message: string; data?: unknown }): void;
}

/** A question got no answer. That is never the fault of the server that asked. `code` is the JSON-RPC error that it gets. */
export class Unanswered extends Error {
  constructor(
    message: string,
    readonly code = -32603,
  ) {
    super(message);
  }
}

/** Reads the protocol's `ClientCapabilities`. An `elicitation` that names no mode means forms. */
export function readCapabilities(declared: unknown): Capability[] {
  if (!isObject(declared)) return [];
  return CAPABILITIES.filter((capability) => {
    const [name = '', part] = capability.split('.');
    const group = declared[name];
    return isObject(group) && (!part || isObject(group[part]) || (part === 'form' && !group.url));
  });
}

export function declareCapabilities(capabilities: readonly Capability[]): Record<string, Record<string, object>> {
  const declared: Record<string, Record<string, object>> = {};
  for (const [name = '', part] of capabilities.map((capability) => capability.split('.')))
    declared[name] = { ...declared[name], ...(part && { [part]: {} }) };
  return declared;
}

/** What a client needs to answer this, or undefined if it is no question. */
export function capabilityFor({ method, params }: Question): Capability | undefined {
  if (method === 'elicitation/create') return params?.mode === 'url' ? 'elicitation.url' : 'elicitation.form';
  if (method === 'sampling/createMessage') return params?.tools || params?.toolChoice ? 'sampling.tools' : 'sampling';
  return method === 'roots/list' ? 'roots' : undefined;
}
