import { useTranslations } from 'use-intl';
import { ErrorNotice, Notice } from '@/components/patterns/notice';
import { ButtonLink } from '@/components/ui/button';
import { useApi } from '@/lib/apps/console/queries';
import type { ApiKeyDetail } from '@/lib/control/access/keys/schema';
import { routes } from '@/lib/domain/console-routes';

const succeeded = (call?: ApiKeyDetail['last_call']): boolean => Boolean(call?.ok && !call.fallback);

/** Shows whether an agent has used a new key. It polls until a call has succeeded. */
export function KeyStatus({ id }: { id: string }) {
  const t = useTranslations('connect');
  const { data: key, error } = useApi(
    'getKey',
    { id },
    { refetchInterval: ({ state }) => !succeeded(state.data?.last_call) && 2000 },
  );
  if (!key) return <ErrorNotice error={error} />;
  if (key.revoked_at) return <Notice tone="warn" title={t('revoked')} />;
  if (key.status === 'expired') return <Notice tone="warn" title={t('expired')} />;
  if (!key.last_call) return <Notice tone="neutral" title={t('waiting')} />;
  const { skill, fallback, error_code, trace_id } = key.last_call;
  const trace = <ButtonLink href={routes.trace(trace_id)}>{t('openTrace')}</ButtonLink>;
  return succeeded(key.last_call) ? (
    <Notice tone="good" title={t('connected', { skill })}>
      {trace}
    </Notice>
  ) : (
    <Notice tone="warn" title={t(fallback ? 'fellBack' : 'callFailed', { skill, code: error_code ?? '' })}>
      {trace}
    </Notice>
  );
}
