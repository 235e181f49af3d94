import { useQueryClient } from '@tanstack/react-query';
import { usePathname } from 'next/navigation';
import { useEffect, useRef } from 'react';
import { useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { Time } from '@/components/patterns/time';
import { useServerText } from '@/components/patterns/use-server-text';
import { Disclosure } from '@/components/ui/disclosure';
import { hasErrorCode } from '@/lib/apps/console/api';
import { useApi } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import type { FailingTask } from '@/lib/domain/tasks';

/** Reports server problems, and refetches the page's data when anyone has changed something. */
export function ServerStatus() {
  const t = useTranslations('status');
  const isOverview = usePathname() === routes.home;
  const client = useQueryClient();
  const { data, error } = useApi('getStatus', {}, { refetchInterval: 2000 });
  const outage = hasErrorCode(error, 'unreachable')
    ? 'server'
    : hasErrorCode(error, 'database_unavailable') || data?.database_up === false
      ? 'database'
      : data?.taking_calls === false && 'log';
  const state = data && `${data.revision} ${outage}`;
  const last = useRef(state);
  useEffect(() => {
    if (last.current && last.current !== state)
      client.invalidateQueries({ predicate: ({ queryKey }) => queryKey[0] !== 'getStatus' });
    last.current = state;
  }, [client, state]);
  // Without the server or the database nearly every task fails, so the tasks are not listed. The overview lists them itself.
  const failing = !isOverview && (!outage || outage === 'log') ? (data?.failing ?? []) : [];
  if (!outage && !failing.length) return null;
  return (
    <div className="mx-auto mb-5 max-w-340 space-y-2">
      {outage && (
        <Notice tone="bad" title={t(outage)}>
          {t(`${outage}Text`)}
        </Notice>
      )}
      {failing.length > 0 && <FailingTasks failing={failing} />}
    </div>
  );
}

/** One notice however many fail, so that the page below stays in sight. */
export function FailingTasks({ failing }: { failing: FailingTask[] }) {
  const t = useTranslations();
  const serverText = useServerText();
  return (
    <Notice tone="warn" title={t('status.failing', { count: failing.length })}>
      {failing.map(({ task, subject, since, cause }) => (
        <Disclosure
          key={`${task} ${subject}`}
          startOpen={failing.length === 1}
          summary={
            <span className="text-left">
              {t(`tasks.${task}.name`)}
              {subject && ` (${subject})`}
            </span>
          }
        >
          <div className="mt-1 ml-5 space-y-1">
            <p>{t(`tasks.${task}.advice`)}</p>
            <p className="text-xs">
              {t('status.firstFailed')} <Time at={since} />
              {' · '}
              <span className="ident">{serverText(cause)}</span>
            </p>
          </div>
        </Disclosure>
      ))}
    </Notice>
  );
}
