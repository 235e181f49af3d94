import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import type { SkillVersion } from '@/lib/features/executor';

/** Many clients read only the first page. */
const PAGE = 1000;
const AFTER = 'after:';

/** One page of skills that are in order of name. */
export function pageAfter(skills: SkillVersion[], cursor = AFTER): { page: SkillVersion[]; nextCursor?: string } {
  if (!cursor.startsWith(AFTER))
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'That cursor is not from this server.');
  const rest = skills.filter(({ definition }) => definition.name > cursor.slice(AFTER.length));
  return {
    page: rest.slice(0, PAGE),
    nextCursor: rest.length > PAGE ? AFTER + rest[PAGE - 1]?.definition.name : undefined,
  };
}
