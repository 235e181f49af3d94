import { Check, Minus, X } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { bullets } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import { useServerText } from '@/components/patterns/use-server-text';
import { Badge } from '@/components/ui/badge';
import type { ScenarioResult } from '@/lib/domain/scenarios/schema';
import type { Localizable } from '@/lib/util/message';

const LOOKS = {
  passed: { tone: 'good', icon: Check },
  failed: { tone: 'bad', icon: X },
  skipped: { tone: 'warn', icon: Minus },
} as const;

export function ScenarioStatus({ result }: { result: ScenarioResult | null }) {
  const t = useTranslations('scenarios.status');
  return <Badge {...(result && LOOKS[result.status])}>{t(result?.status ?? 'none')}</Badge>;
}

/** Why a scenario did not pass, and the calls that it made. */
export function ScenarioReasons({ result: { reasons, calls } }: { result: ScenarioResult }) {
  const t = useTranslations('scenarios');
  const serverText = useServerText();
  return (
    <>
      {bullets(reasons.map((reason) => serverText(reason)))}
      {calls.length > 0 && (
        <p className="text-xs text-muted wrap-anywhere">{t('calls', { calls: calls.join(' → ') })}</p>
      )}
    </>
  );
}

export function ScenarioWarnings({ warnings }: { warnings: Localizable[] }) {
  const t = useTranslations('scenarios');
  const serverText = useServerText();
  if (!warnings.length) return null;
  return (
    <Notice tone="warn" title={t('warnings')}>
      {bullets(warnings.map((warning) => serverText(warning)))}
    </Notice>
  );
}
