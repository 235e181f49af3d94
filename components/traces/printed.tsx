import { useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { useServerText } from '@/components/patterns/use-server-text';
import type { Span } from '@/lib/domain/traces/schema';

/** Where a long text was cut, we added a line in brackets. */
const CUT_NOTE = /^\[.{1,80} characters.{1,20}$/m;

/** What a call's handler printed, and the stack of its error. */
export function Printed({ span: { printed, error } }: { span: Span }) {
  const t = useTranslations('trace');
  const serverText = useServerText();
  return (
    <>
      {printed && <CodeBlock label={t('printed')} code={printed.replace(CUT_NOTE, serverText)} />}
      {error?.stack && <CodeBlock label={t('stack')} code={error.stack} />}
    </>
  );
}
