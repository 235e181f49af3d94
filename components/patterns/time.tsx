import { useFormatter, useNow, useTranslations } from 'use-intl';

const JUST_NOW_MS = 10_000;

/** A relative time, with the exact one on hover. */
export function Time({ at }: { at: string }) {
  const t = useTranslations('common');
  const format = useFormatter();
  const now = useNow({ updateInterval: JUST_NOW_MS / 2 });
  const date = new Date(at);
  return (
    <time dateTime={at} title={format.dateTime(date, { dateStyle: 'medium', timeStyle: 'long' })}>
      {Math.abs(+now - +date) < JUST_NOW_MS ? t('justNow') : format.relativeTime(date, { now, style: 'narrow' })}
    </time>
  );
}
