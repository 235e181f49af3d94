import { Ban, Check, Hourglass, LoaderCircle, TimerOff, X } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { Badge } from '@/components/ui/badge';
import type { Approval } from '@/lib/control/approvals/schema';

const STYLES = {
  pending: { tone: 'warn', icon: Hourglass },
  running: { tone: 'accent', icon: LoaderCircle },
  succeeded: { tone: 'good', icon: Check },
  failed: { tone: 'bad', icon: X },
  denied: { tone: 'neutral', icon: Ban },
  expired: { tone: 'neutral', icon: TimerOff },
} as const;

/** An approved call shows how its run ended. */
export function ApprovalBadge({ approval: { status, result } }: { approval: Approval }) {
  const t = useTranslations('approvals.states');
  const state = status !== 'approved' ? status : !result ? 'running' : result.ok ? 'succeeded' : 'failed';
  return <Badge {...STYLES[state]}>{t(state)}</Badge>;
}
