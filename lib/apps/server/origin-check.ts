import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { OPEN_TO_OTHER_SITES } from '@/lib/api/oauth/challenge';
import type { Settings } from '@/lib/platform/settings';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';

const withoutPort = (host: string): string => host.toLowerCase().replace(/:\d+$/, '');

/**
 * Refuses what a page on another site could make a browser send. Origin shows a cross-site request, and Host shows
 * DNS rebinding. An IP address in Host is safe, because it cannot be rebound.
 */
export function createOriginCheck({ host, publicUrl, allowedHosts }: Settings) {
  const names = new Set(
    ['localhost', host, ...allowedHosts, ...(publicUrl ? [new URL(publicUrl).host] : [])].map(withoutPort),
  );
  return ({ url = '', headers: { host = '', origin } }: IncomingMessage): Refusal | undefined => {
    const name = withoutPort(host);
    if (!names.has(name) && !isIP(name.replace(/^\[|\]$/g, '')))
      return new Refusal('bad_host', msg('request.unknown_host'));
    if (
      origin !== undefined &&
      ![publicUrl, `http://${host}`, `https://${host}`].includes(origin) &&
      !OPEN_TO_OTHER_SITES.test(url)
    )
      return new Refusal('bad_origin', msg('request.other_site'));
    return undefined;
  };
}
