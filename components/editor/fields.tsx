import type { ChangeEvent } from 'react';
import { useTranslations } from 'use-intl';
import { TextField } from '@/components/patterns/form';
import { Panel } from '@/components/patterns/panel';
import { Badge } from '@/components/ui/badge';
import { Checkbox } from '@/components/ui/checkbox';
import { cn } from '@/components/ui/cn';
import { Disclosure } from '@/components/ui/disclosure';
import { Field } from '@/components/ui/field';
import { Input, Textarea } from '@/components/ui/input';
import { Segmented } from '@/components/ui/segmented';
import { CodeField } from './code-field';
import {
  CONTROLS,
  type EditedVersion,
  type EditorDraft,
  type EditorField,
  handlerOf,
  httpOf,
  shownFields,
  textOf,
} from './draft';
import { HttpFields } from './http-fields';

interface FieldsProps {
  draft: EditorDraft;
  original?: EditedVersion;
  faults: Map<string, string>;
  /** The line of the handler that has a syntax error. */
  faultyLine?: number;
  onChange: (changed: EditorDraft) => void;
}

const LANGUAGES = { typescript: 'TypeScript', python: 'Python' };
const HINTED = [
  'triggers',
  'non_triggers',
  'description',
  'parameters',
  'version',
  'secrets',
  'requires_approval',
] as const;
const hasHint = (field: EditorField): field is (typeof HINTED)[number] => HINTED.some((one) => one === field);

export function Fields(props: FieldsProps) {
  const t = useTranslations('editor');
  const { draft, original, faults, faultyLine, onChange } = props;
  const http = httpOf(draft, original?.definition);
  const handler = handlerOf(draft, original);
  const { main, more } = shownFields(draft, original);
  const faultsInMore = more.filter((field) => faults.has(field)).length;
  return (
    <Panel title={t('definition')} note={original?.definition.kind === 'code' && !handler ? t('codeNote') : undefined}>
      {!original && (
        <>
          <TextField
            label={t('name')}
            hint={t('nameHint')}
            error={faults.get('name')}
            className="ident"
            maxLength={128}
            value={draft.name ?? ''}
            onChange={(event) => onChange({ name: event.target.value })}
          />
          <Segmented
            label={t('kind')}
            options={{ instructions: t('fields.instructions'), ...LANGUAGES, http: 'HTTP', flow: t('flow') }}
            value={draft.choice ?? 'instructions'}
            onChange={(choice) => onChange({ choice })}
          />
        </>
      )}
      {main.map((field) => (
        <Control key={field} field={field} {...props} />
      ))}
      {http && (
        <HttpFields http={http} faults={faults} onChange={(changed) => onChange({ http: { ...http, ...changed } })} />
      )}
      {original && handler && (
        <Segmented
          label={t('language')}
          options={LANGUAGES}
          value={handler.language}
          onChange={(choice) => onChange({ choice })}
        />
      )}
      {handler && (
        <CodeField
          handler={handler}
          error={faults.get('handler')}
          faultyLine={faultyLine}
          onChange={(code) => onChange({ [handler.language]: code })}
        />
      )}
      <Disclosure
        // A change of kind can move a filled field under "More fields". The new key then opens this section.
        key={main.join()}
        summary={
          <>
            {t('more')} {faultsInMore > 0 && <Badge tone="bad">{t('toFix', { count: faultsInMore })}</Badge>}
          </>
        }
        summaryClassName="text-muted"
        startOpen={more.some((field) => draft[field])}
      >
        <div className="mt-3 grid gap-4 @lg:grid-cols-2">
          {more.map((field) => (
            <div key={field} className={cn('min-w-0', /yaml|text/.test(CONTROLS[field]) && 'col-span-full')}>
              <Control field={field} {...props} />
            </div>
          ))}
        </div>
      </Disclosure>
    </Panel>
  );
}

function Control({ field, draft, original, faults, onChange }: FieldsProps & { field: EditorField }) {
  const t = useTranslations('editor');
  const form = CONTROLS[field];
  const label = t(`fields.${field}`);
  const value = draft[field] ?? textOf(field, original?.definition);
  if (form === 'flag')
    return (
      <Checkbox
        label={label}
        checked={value !== ''}
        onChange={(event) => onChange({ [field]: event.target.checked ? 'true' : '' })}
      />
    );

  const typed = {
    value,
    onChange: (event: ChangeEvent<HTMLInputElement | HTMLTextAreaElement>) => onChange({ [field]: event.target.value }),
  };
  const isCounted = field === 'summary' || field === 'description';
  const aside = isCounted
    ? t('characters', { count: [...value].length })
    : (form === 'list' || form === 'yaml') && t(`forms.${form}`);
  return (
    <Field
      label={label}
      aside={<span className="ml-auto text-xs text-muted tabular-nums">{aside}</span>}
      hint={hasHint(field) ? t(`hints.${field}`, { example: 'order_id: { type: string, required: true }' }) : undefined}
      error={faults.get(field)}
    >
      {(control) =>
        form === 'line' ? (
          <Input {...control} {...typed} />
        ) : (
          <Textarea {...control} {...typed} className={cn(form === 'yaml' && 'ident', form === 'text' && 'min-h-24')} />
        )
      }
    </Field>
  );
}
