import { hash } from 'node:crypto';

export const SESSION_PREFIX = 'mcp_';

/** The subject or trace id that stands for an MCP session. Every server derives the same id from the same parts. */
export const sessionIdOf = (...parts: string[]): string =>
  SESSION_PREFIX + hash('sha256', parts.join('\0')).slice(0, 24);

export const isSessionId = (id: string): boolean => /^mcp_[\da-f]{24}$/.test(id);
