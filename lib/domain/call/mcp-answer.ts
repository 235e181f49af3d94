import type { JsonObject } from '@/lib/util/json';
import type { Masker } from './mask';

/** What an MCP server answered, in its own form, for a client of `/mcp`. Long integers in it are marked strings. */
export type McpAnswer =
  | { result: JsonObject; error?: undefined }
  | { result?: undefined; error: { code: number; message: string; data?: unknown } };

/** What a request to `/mcp` has for the MCP server that it calls. */
export interface ForMcpServer {
  /** The keys of its `_meta` that are not for SkillOps. */
  meta?: JsonObject;
  /** For a subscription to a resource, which lasts until the signal aborts. */
  subscriber?: { signal: AbortSignal; onUpdate(): void };
}

/** Masks the server's own answer, if the outcome has one. It gives the same outcome if there is nothing to mask. */
export function withMaskedAnswer<Outcome extends { ok: boolean; mcp?: McpAnswer }>(
  outcome: Outcome,
  maskerFor: (use: 'result' | 'log') => Masker,
): Outcome {
  const mcp = outcome.mcp && maskerFor(outcome.ok ? 'result' : 'log').hide(outcome.mcp);
  return mcp === outcome.mcp ? outcome : { ...outcome, mcp };
}
