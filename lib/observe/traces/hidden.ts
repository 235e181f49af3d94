// Everyone may see that a call was made and how it ended. What it carried is for the team of its skill.

import type { SkillPredicate } from '@/lib/domain/access/authorize';
import type { Owned } from '@/lib/domain/access/team';
import { planOutcomeSchema, type Span, type SpanSummary } from '@/lib/domain/traces/schema';
import { Prisma } from '@/lib/platform/db';

/** A column of `spans`: the team of the key that made the span. */
export const KEY_TEAM = Prisma.sql`(SELECT team FROM api_keys WHERE api_keys.id = key_id) AS team`;

const NO_CONTEXT = { subject: null, user: null, hidden: true } as const;

export const readableCall = <Call extends SpanSummary>(mayRead: SkillPredicate, call: Call): Call =>
  mayRead(call.skill) ? call : { ...call, ...NO_CONTEXT, input_preview: '' };

/** A routing belongs to the skill that it chose, or else to its key's team. A plan belongs to all the skills of its steps. */
export function readableSpan(mayRead: SkillPredicate, { team, ...span }: Span & Owned): Span {
  const steps = span.kind === 'plan' ? planOutcomeSchema.safeParse(span.output).data : undefined;
  if (steps?.length ? steps.every(({ skill }) => mayRead(skill)) : mayRead(span.skill || { team })) return span;
  return { ...span, ...NO_CONTEXT, query: null, input: null, output: null, error: null, printed: null, warnings: [] };
}
