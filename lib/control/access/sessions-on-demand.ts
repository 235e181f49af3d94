import type { openSessions, Sessions } from './sessions';

/** For a gateway. Agents send keys, so it loads better-auth, which takes 30 MB, only when a cookie arrives. */
export function sessionsOnDemand(...parts: Parameters<typeof openSessions>): Pick<Sessions, 'find'> {
  let sessions: Sessions | undefined;
  return {
    async find(headers) {
      if (headers.cookie === undefined) return null;
      sessions ??= await (await import('./sessions')).openSessions(...parts);
      return sessions.find(headers);
    },
  };
}
