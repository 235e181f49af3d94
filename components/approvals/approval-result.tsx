import { useLocale, useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { prettyJson } from '@/components/patterns/format';
import { Notice } from '@/components/patterns/notice';
import { Time } from '@/components/patterns/time';
import { useNames } from '@/components/patterns/use-names';
import { translatePhrases } from '@/lib/apps/console/phrases';
import type { Approval } from '@/lib/control/approvals/schema';
import { shownStateOf } from './approval-badge';

/** Who decided, and what came of it. */
export function ApprovalResult({ approval }: { approval: Approval }) {
  const t = useTranslations('approvals');
  const { status, decided_by, decided_at, comment, result } = approval;
  const [locale, codeName] = [useLocale(), useNames('codes')];
  const state = shownStateOf(approval);
  return (
    <>
      {decided_by && decided_at && (
        <p className="wrap-anywhere">
          {t(status === 'denied' ? 'deniedBy' : 'approvedBy', { name: decided_by })}{' '}
          <span className="text-muted">
            <Time at={decided_at} />
          </span>
        </p>
      )}
      {comment && <blockquote className="border-l-2 pl-3 whitespace-pre-wrap wrap-anywhere">{comment}</blockquote>}
      {status === 'expired' && <p>{t('expiredText')}</p>}
      {state === 'running' && <p className="text-muted">{t('runningText')}</p>}
      {state === 'failed' && result?.error && (
        <Notice
          tone="bad"
          title={translatePhrases(result.error.message, locale, { hasSchemaFaults: result.error.faults !== undefined })}
        >
          <p className="ident text-xs text-muted">{codeName(result.error.code)}</p>
        </Notice>
      )}
      {result?.ok && <CodeBlock label={t('result')} language="json" code={prettyJson(result.data)} />}
    </>
  );
}
