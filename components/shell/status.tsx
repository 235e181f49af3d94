import { useQueryClient } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';
import { useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { isRefusal } from '@/lib/client/api';
import { useApi } from '@/lib/client/queries';

/** Says when the server is in trouble, and reads the screen again when anyone has changed something. */
export function Status() {
  const t = useTranslations('status');
  const client = useQueryClient();
  const { data, error } = useApi('getStatus', {}, { refetchInterval: 2000 });
  const trouble = isRefusal(error, 'unreachable')
    ? 'server'
    : isRefusal(error, 'database_unavailable') || data?.database_up === false
      ? 'database'
      : data?.taking_calls === false && 'log';
  const state = data && `${data.revision} ${trouble}`;
  const last = useRef(state);
  useEffect(() => {
    if (last.current && last.current !== state)
      client.invalidateQueries({ predicate: ({ queryKey }) => queryKey[0] !== 'getStatus' });
    last.current = state;
  }, [client, state]);
  if (!trouble) return null;
  return (
    <div className="mx-auto mb-5 max-w-340">
      <Notice tone="bad" title={t(trouble)}>
        {t(`${trouble}Text`)}
      </Notice>
    </div>
  );
}
