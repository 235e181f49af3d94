import { lazy, Suspense } from 'react';
import { useTranslations } from 'use-intl';
import { Skeleton } from '@/components/patterns/loaded';
import { Field } from '@/components/ui/field';
import type { HandlerCode } from '@/lib/control/sources/editor/schema';

// CodeMirror is large, so it loads only when a skill has code.
const CodeEditor = lazy(() => import('./code-editor'));

interface CodeFieldProps {
  handler: HandlerCode;
  error?: string;
  faultyLine?: number;
  onChange: (code: string) => void;
}

export function CodeField({ handler, error, faultyLine, onChange }: CodeFieldProps) {
  const t = useTranslations('editor');
  return (
    <Field label={t('code')} hint={t('codeHint')} error={error}>
      {(control) => (
        <Suspense fallback={<Skeleton />}>
          <CodeEditor
            {...control}
            {...handler}
            label={t('code')}
            faultyLine={faultyLine}
            fault={error}
            onChange={onChange}
          />
        </Suspense>
      )}
    </Field>
  );
}
