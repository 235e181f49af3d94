import { Ban, Check, Eraser, Hourglass, LoaderCircle, TimerOff, X } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { Badge } from '@/components/ui/badge';
import type { Approval } from '@/lib/control/approvals/schema';

const STYLES = {
  pending: { tone: 'warn', icon: Hourglass },
  running: { tone: 'accent', icon: LoaderCircle },
  succeeded: { tone: 'good', icon: Check },
  failed: { tone: 'bad', icon: X },
  erased: { tone: 'neutral', icon: Eraser },
  denied: { tone: 'neutral', icon: Ban },
  expired: { tone: 'neutral', icon: TimerOff },
} as const;

/** An approved call shows how its run ended. */
export function shownStateOf({ status, input, result }: Approval): keyof typeof STYLES {
  if (status !== 'approved') return status;
  if (!result) return 'running';
  if (!input) return 'erased';
  return result.ok ? 'succeeded' : 'failed';
}

export function ApprovalBadge({ approval }: { approval: Approval }) {
  const t = useTranslations('approvals.states');
  const state = shownStateOf(approval);
  return <Badge {...STYLES[state]}>{t(state)}</Badge>;
}
