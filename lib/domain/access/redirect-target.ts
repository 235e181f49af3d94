const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

/** Where an MCP client receives its code, reduced to the part that a person can judge. */
export function redirectTarget(uri: string): { kind: 'local' | 'site' | 'app'; name: string } {
  const { protocol, host, hostname } = new URL(uri);
  // In an app's own scheme the host means nothing, and could pose as a known site.
  if (protocol !== 'http:' && protocol !== 'https:') return { kind: 'app', name: protocol };
  return { kind: LOOPBACK.includes(hostname) ? 'local' : 'site', name: host };
}
