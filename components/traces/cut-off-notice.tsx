import type { ReactNode } from 'react';
import { useFormatter, useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import type { CutOff } from '@/lib/domain/traces/schema';
import { useTimeZone } from './use-time-zone';

interface CutOffNoticeProps {
  of: 'list' | 'chart';
  cutOff: CutOff;
  /** The button that goes on. */
  children?: ReactNode;
}

/** Says that the list or the chart lacks the older calls, and what to do about it. */
export function CutOffNotice({ of, cutOff, children }: CutOffNoticeProps) {
  const t = useTranslations('traceSearch');
  const timeZone = useTimeZone();
  const time = useFormatter().dateTime(new Date(cutOff.searched_to), {
    dateStyle: 'medium',
    timeStyle: 'medium',
    timeZone,
  });
  return (
    <div className="p-2">
      <Notice tone={of === 'list' ? 'warn' : 'neutral'} title={t(`${of}.title`, { time })}>
        <div className="flex flex-wrap items-center justify-between gap-2">
          <p>{t(`${of}.advice`)}</p>
          {children}
        </div>
      </Notice>
    </div>
  );
}
