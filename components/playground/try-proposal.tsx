import { Columns2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { useCan } from '@/components/shell/session';
import { ButtonLink } from '@/components/ui/button';
import { useApi } from '@/lib/apps/console/queries';
import { INSTALL } from '@/lib/domain/access/team';
import { routes } from '@/lib/domain/console-routes';
import { KINDS } from '@/lib/domain/skill/kinds';

/** The server decides whether an author may run a proposal, from what it changes. Undefined until it answers. */
export function useMayTry(id: string, skill: string): boolean | undefined {
  const can = useCan();
  const mustAsk = can('tryReview', skill) && !can('operate', INSTALL);
  const check = useApi('checkTrial', mustAsk ? { id, skill } : null);
  if (!mustAsk) return can('tryReview', skill);
  // If the check fails, allow the run, whose own error will say why.
  return check.data?.allowed ?? (check.isError || undefined);
}

interface TryProposalProps {
  reviewId: string;
  skill: string;
  version: string;
  children: ReactNode;
}

export function TryProposal({ reviewId, skill, version, children }: TryProposalProps) {
  const kind = useApi('getVersion', { name: skill, version }).data?.definition.kind;
  if (!useMayTry(reviewId, skill) || !kind || !KINDS[kind].isServed) return null;
  return (
    <ButtonLink size="small" icon={Columns2} href={routes.playground(skill, { review: reviewId })}>
      {children}
    </ButtonLink>
  );
}
