import { useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { Time } from '@/components/patterns/time';
import type { StableOnlyCaller } from '@/lib/domain/traces/schema';

interface StableOnlyCallersProps {
  rollout: { control: string | null; hidden_from_mcp: boolean; stable_only_callers: StableOnlyCaller[] };
}

/** For a rollout's page: the callers that cannot see its candidate, and what each should change. */
export function StableOnlyCallers({ rollout }: StableOnlyCallersProps) {
  const t = useTranslations('connect.stableOnly');
  const { control, hidden_from_mcp, stable_only_callers: callers } = rollout;
  if (callers.length === 0) return null;
  const count = new Set(callers.map(({ key_id }) => key_id)).size;
  return (
    <Notice tone="neutral" title={t('title', { count })}>
      <p>{t(control === null ? 'newSkill' : hidden_from_mcp ? 'neverServed' : 'served')}</p>
      <ul className="space-y-2">
        {callers.map(({ key_id, caller, calls, last_at, reason, advice }) => (
          <li key={`${key_id} ${reason}`}>
            <p className="flex flex-wrap items-baseline gap-x-2">
              <span className="font-medium">{caller}</span>
              <span className="text-xs tabular-nums">
                {t('calls', { count: calls })} <Time at={last_at} />
              </span>
            </p>
            <p>{String(advice)}</p>
          </li>
        ))}
      </ul>
    </Notice>
  );
}
