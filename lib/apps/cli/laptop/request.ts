import { CommandError } from '@/lib/util/errors';
import { tryParseJson } from '@/lib/util/json';

/** An install's address, without the path that people paste along with it. */
export function installUrl(given: string): string {
  const url = given.trim().replace(/(\/api\/v1|\/k\/sko_.*)?\/*$/, '');
  if (!/^https?:\/\//.test(url) || !URL.canParse(url))
    throw new CommandError(`${url} is no address. Start it with http:// or https://.`);
  return url;
}

/** Gives the body of a successful answer. With `body`, it posts that as JSON. */
export async function request(install: string, path: string, timeoutMs: number, body?: object): Promise<Buffer> {
  const key = process.env.SKILLOPS_KEY?.trim();
  if (!key || !/^[!-~]+$/.test(key))
    throw new CommandError('Set SKILLOPS_KEY to an API key. An admin makes one on the Connect page.');
  let response: Response;
  let bytes: Buffer;
  try {
    response = await fetch(install + path, {
      method: body ? 'POST' : 'GET',
      body: body && JSON.stringify(body),
      headers: { authorization: `Bearer ${key}` },
      signal: AbortSignal.timeout(timeoutMs),
    });
    bytes = Buffer.from(await response.arrayBuffer());
  } catch {
    throw new CommandError(`Nothing answers at ${install}.`);
  }
  if (response.ok) return bytes;
  const detail = (tryParseJson(bytes) as { detail?: string } | null)?.detail;
  throw new CommandError(`${install} refused: ${detail ?? `status ${response.status}.`}`);
}
