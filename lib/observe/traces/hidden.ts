// Everyone may see that a call was made and how it ended. What it carried is for the team of its skill.

import type { SkillPredicate } from '@/lib/domain/access/authorize';
import { planOutcomeSchema, type Span, type SpanSummary } from '@/lib/domain/traces/schema';

const NO_CONTEXT = { subject: null, user: null, hidden: true } as const;

export const readableCall = <Call extends SpanSummary>(mayRead: SkillPredicate, call: Call): Call =>
  mayRead(call.skill) ? call : { ...call, ...NO_CONTEXT, input_preview: '' };

/** A routing belongs to the skill that it chose, and a plan to all the skills of its steps. */
export function readableSpan(mayRead: SkillPredicate, span: Span): Span {
  const steps = span.kind === 'plan' ? planOutcomeSchema.safeParse(span.output).data : undefined;
  if (steps?.length ? steps.every(({ skill }) => mayRead(skill)) : mayRead(span.skill)) return span;
  return { ...span, ...NO_CONTEXT, query: null, input: null, output: null, error: null, printed: null, warnings: [] };
}
