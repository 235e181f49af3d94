import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import type { Definition } from '@/lib/domain/skill/definition';
import { pageOf } from '@/lib/util/pagination';

/** Many clients read only the first page. */
const PAGE = 1000;
const AFTER = 'after:';

export const unknownCursor = (): ProtocolError =>
  new ProtocolError(ProtocolErrorCode.InvalidParams, 'That cursor is not from this server.');

/** One page of skills that are in order of name. */
export function pageAfter<Skill extends { definition: Definition }>(
  skills: Skill[],
  cursor = AFTER,
): { page: Skill[]; nextCursor?: string } {
  if (!cursor.startsWith(AFTER)) throw unknownCursor();
  const rest = skills.filter(({ definition }) => definition.name > cursor.slice(AFTER.length));
  const { items, next_cursor } = pageOf(rest, PAGE, ({ definition }) => AFTER + definition.name);
  return { page: items, nextCursor: next_cursor ?? undefined };
}
