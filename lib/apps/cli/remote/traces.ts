import { operations, type RequestOf } from '@/lib/api/contract';
import { CommandError } from '@/lib/util/errors';
import type { ApiClient } from './connect';

/** A misspelt filter would be ignored, and list calls that do not match. */
function readFilters(given: string[]): RequestOf<'listCalls'> {
  const names = Object.keys(operations.listCalls.input.shape);
  return Object.fromEntries(
    given.map((filter) => {
      const [, name = '', value] = /^(\w+)=(.+)$/s.exec(filter) ?? [];
      if (!names.includes(name))
        throw new CommandError(
          `${filter} is no filter. Write NAME=VALUE, with one of these names: ${names.join(', ')}.`,
        );
      return [name, value];
    }),
  );
}

/** Lists one page of calls. It fails if the search was cut off, so that a script does not take a part for the whole. */
export async function listTraces({ call }: ApiClient, filters: string[]) {
  const page = await call('listCalls', readFilters(filters));
  if (page.cut_off) console.error(page.cut_off.advice);
  if (page.next_cursor) console.error(`For older calls, add cursor=${page.next_cursor}`);
  const lines = page.items.map(({ started_at, trace_id, skill, version, latency_ms, error_code, fallback }) => [
    started_at,
    trace_id,
    skill,
    version ?? '',
    `${Math.round(latency_ms)} ms`,
    error_code ?? (fallback ? 'fallback' : 'ok'),
  ]);
  return { data: page, lines, failed: Boolean(page.cut_off) };
}
