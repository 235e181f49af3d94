import { Ban, Check, Hourglass, LifeBuoy, X } from 'lucide-react';
import { useLocale, useTranslations } from 'use-intl';
import { bullets } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import { useNames } from '@/components/patterns/use-names';
import { Badge } from '@/components/ui/badge';
import { Disclosure } from '@/components/ui/disclosure';
import { WrappingName } from '@/components/ui/wrapping-name';
import { translatePhrases } from '@/lib/apps/console/phrases';
import type { CallError } from '@/lib/domain/call/schema';

interface OutcomeFields {
  ok: boolean;
  error_code: string | null;
  fallback: boolean;
  dry_run?: boolean;
}

/** Many codes begin alike, so where room is short a code wraps after an underscore and is never cut. */
function ErrorCode({ code }: { code: string }) {
  const name = useNames('codes')(code);
  return (
    <Badge
      tone="bad"
      icon={X}
      className="h-auto min-h-5 py-px leading-3 *:whitespace-normal *:wrap-anywhere @max-md:[&_svg]:hidden"
    >
      <WrappingName name={name} />
    </Badge>
  );
}

/** Success has no background colour, so that failures stand out in a list. */
export function OutcomeBadge({ call }: { call: OutcomeFields }) {
  const t = useTranslations('traces.outcomes');
  if (call.error_code === 'APPROVAL_PENDING')
    return (
      <Badge tone="warn" icon={Hourglass}>
        {t('held')}
      </Badge>
    );
  if (call.error_code === 'CANCELLED') return <Badge icon={Ban}>{t('cancelled')}</Badge>;
  if (!call.ok) return <ErrorCode code={call.error_code ?? t('error')} />;
  return call.fallback ? (
    <Badge tone="warn" icon={LifeBuoy}>
      {t('fallback')}
    </Badge>
  ) : (
    <Badge icon={Check} className="bg-transparent [&_svg]:stroke-3 [&_svg]:text-good">
      {t(call.dry_run ? 'dryRun' : 'ok')}
    </Badge>
  );
}

function Original({ error: { code, message, hint } }: { error: CallError }) {
  const t = useTranslations('trace');
  return (
    <Disclosure summary={t('original')} summaryClassName="text-xs text-muted">
      <p lang="en" className="ident whitespace-pre-wrap">
        {`${code}: ${message}\n${hint ?? ''}`}
      </p>
    </Disclosure>
  );
}

/** What went wrong with a call, with the hint that a model gets, and what was repaired. A translation keeps its original. */
export function CallNotices({ error, warnings }: { error: CallError | null; warnings: string[] }) {
  const [t, locale, codeName] = [useTranslations('trace'), useLocale(), useNames('codes')];
  const hasSchemaFaults = error?.code === 'INVALID_PARAMS' || error?.code === 'INVALID_RESULT';
  const translate = (text: string) => translatePhrases(text, locale, { hasSchemaFaults });
  return (
    <>
      {error && (
        <Notice
          tone={error.code === 'APPROVAL_PENDING' || error.code === 'CANCELLED' ? 'warn' : 'bad'}
          title={translate(error.message)}
        >
          {error.hint && <p>{t('hint', { hint: translate(error.hint) })}</p>}
          <p className="text-xs text-muted">
            {error.reason && `${codeName(error.reason)} · `}
            {error.code !== 'APPROVAL_PENDING' && t(error.retryable ? 'retryable' : 'notRetryable')}
          </p>
          {locale !== 'en' && <Original error={error} />}
        </Notice>
      )}
      {warnings.length > 0 && (
        <Notice tone="warn" title={t('warnings')}>
          {bullets(warnings.map(translate))}
        </Notice>
      )}
    </>
  );
}
