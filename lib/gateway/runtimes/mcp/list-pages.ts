import type { Client, RequestOptions } from '@modelcontextprotocol/client';
import { MAX_RESULT_BYTES } from '../remote-results';

const LISTS = {
  prompts: 'prompts/list',
  resources: 'resources/list',
  resourceTemplates: 'resources/templates/list',
} as const;
const MAX_PAGES = 100;
const MAX_CHARS = MAX_RESULT_BYTES / 4;

/**
 * Reads a list from `cursor` until it ends or has reached about 1 MB. The SDK's own methods would hold a list of any
 * size, and could answer one end user from the cache of another.
 */
export async function listPages<Item>(
  client: Client,
  list: keyof typeof LISTS,
  options: () => RequestOptions,
  cursor?: string,
): Promise<{ items: Item[]; nextCursor?: string }> {
  const pages: Item[][] = [];
  let [nextCursor, chars] = [cursor, 0];
  do {
    const params = nextCursor === undefined ? {} : { cursor: nextCursor };
    const page = await client.request({ method: LISTS[list], params }, options());
    const items: Item[] = Object(page)[list];
    pages.push(items);
    chars += JSON.stringify(items).length;
    nextCursor = page.nextCursor;
  } while (nextCursor !== undefined && chars < MAX_CHARS && pages.length < MAX_PAGES);
  return { items: pages.flat(), nextCursor };
}
