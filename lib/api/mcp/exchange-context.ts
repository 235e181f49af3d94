import type { ServerResponse } from 'node:http';
import type { Actor } from '@/lib/domain/access/actor';
import type { Capability } from '@/lib/domain/call/mcp-client';
import type { ContextNames } from '../context-headers';
import type { LegacyResponse } from './legacy-response';

/** All of this follows from its `Mcp-Session-Id`, so any replica can serve it. */
export interface McpSession {
  subject: string;
  /** A rollout has started, moved or ended since the session began, so its client may hold an old list. */
  mayBeStale: boolean;
  /** What the client declared in `initialize`. */
  capabilities: readonly Capability[];
}

/** Who sent a request to `/mcp`, and where its answer goes. */
export interface ExchangeContext {
  actor: Actor;
  /** Its revision is 2025-11-25 or earlier. Only those have sessions, and lists that may vary by subject. */
  isLegacy: boolean;
  session: McpSession | null;
  headers: ContextNames;
  outgoing: ServerResponse;
  legacyResponse?: LegacyResponse;
}
