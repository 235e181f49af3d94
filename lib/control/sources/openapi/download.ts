import { readBytesAtMost } from '@/lib/platform/responses';
import { messageOf, Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { fieldRefusal } from '@/lib/util/reasons';
import { tooLarge } from './document';
import { OPENAPI_LIMITS } from './schema';

const TIMEOUT_MS = 30_000;

/** A redirect is not followed, since the admin chose this address and no other. */
export async function downloadDocument(url: string): Promise<Buffer> {
  try {
    const response = await fetch(url, {
      headers: { accept: 'application/json, application/yaml, */*;q=0.5' },
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const { ok, status, headers } = response;
    const isTooLarge = Number(headers.get('content-length')) > OPENAPI_LIMITS.bytes;
    if (!ok || isTooLarge) await response.body?.cancel();
    const location = headers.get('location');
    if (!ok && location)
      throw fieldRefusal('url', msg('openapi.redirected', { url: new URL(location, url).href.slice(0, 500) }));
    if (!ok) throw fieldRefusal('url', msg('openapi.download_failed', { cause: `HTTP ${status}` }));
    const read = isTooLarge ? null : await readBytesAtMost(response, OPENAPI_LIMITS.bytes);
    if (!read?.isWhole) throw tooLarge();
    if (/^\s*<(!doctype|html)/i.test(String(read.bytes.subarray(0, 200))))
      throw fieldRefusal('url', msg('openapi.web_page'));
    return read.bytes;
  } catch (error) {
    if (error instanceof Refusal) throw error;
    // `fetch` itself says only "fetch failed".
    const { cause = error } = Object(error);
    throw fieldRefusal(
      'url',
      msg('openapi.download_failed', { cause: messageOf(cause) || String(Object(cause).code) }),
    );
  }
}
