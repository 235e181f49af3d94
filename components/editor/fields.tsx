import type { ChangeEvent } from 'react';
import { useTranslations } from 'use-intl';
import { Panel } from '@/components/patterns/panel';
import { Checkbox } from '@/components/ui/checkbox';
import { cn } from '@/components/ui/cn';
import { Disclosure } from '@/components/ui/disclosure';
import { Field } from '@/components/ui/field';
import { Input, Textarea } from '@/components/ui/input';
import { Segmented } from '@/components/ui/segmented';
import type { Definition } from '@/lib/core/definition';
import { KINDS } from '@/lib/core/kinds';
import { type Draft, type FieldName, FORMS, httpOf, languageOf, STARTERS, textOf } from './draft';
import { HttpFields } from './http-fields';

interface FieldsProps {
  draft: Draft;
  /** Absent for a new skill. */
  definition?: Definition;
  faults: Map<string, string>;
  onChange: (changed: Draft) => void;
}

const ALL = Object.keys(FORMS) as FieldName[];
const MAIN: FieldName[] = ['summary', 'description', 'triggers', 'non_triggers'];

export function Fields(props: FieldsProps) {
  const t = useTranslations('editor');
  const { draft, definition, faults, onChange } = props;
  const http = httpOf(draft, definition);
  const isCalled = definition ? KINDS[definition.kind].acts : Boolean(draft.language);
  const isFlow = definition ? definition.kind === 'flow' : draft.language === 'flow';
  const own: FieldName[] = isFlow ? ['parameters', 'steps', 'output'] : [isCalled ? 'parameters' : 'instructions'];
  const main = [
    ...MAIN,
    ...own,
    ...(http ? (['secrets'] as const) : []),
    ...(isCalled ? (['read_only'] as const) : []),
  ];
  const rest = ALL.filter((field) => !main.includes(field) && field !== 'steps' && field !== 'output');
  const language = languageOf(draft);
  return (
    <Panel title={t('definition')} note={definition?.kind === 'code' ? t('codeNote') : undefined}>
      {!definition && (
        <>
          <Field label={t('name')} hint={t('nameHint')} error={faults.get('name')}>
            {(control) => (
              <Input
                {...control}
                className="ident"
                maxLength={128}
                value={draft.name ?? ''}
                onChange={(event) => onChange({ name: event.target.value })}
              />
            )}
          </Field>
          <Segmented
            label={t('kind')}
            options={{
              none: t('fields.instructions'),
              typescript: 'TypeScript',
              python: 'Python',
              http: 'HTTP',
              flow: t('flow'),
            }}
            value={isFlow ? 'flow' : http ? 'http' : (language ?? 'none')}
            onChange={(chosen) => onChange({ language: chosen === 'none' ? '' : chosen })}
          />
        </>
      )}
      {main.map((field) => (
        <Control key={field} field={field} {...props} />
      ))}
      {http && (
        <HttpFields
          http={http}
          error={faults.get('remote')}
          onChange={(changed) => onChange({ http: { ...http, ...changed } })}
        />
      )}
      {language && (
        <Field label={t('code')}>
          {(control) => (
            <Textarea
              {...control}
              className="ident"
              value={draft.code ?? STARTERS[language]}
              onChange={(event) => onChange({ code: event.target.value })}
            />
          )}
        </Field>
      )}
      <Disclosure summary={t('more')} summaryClassName="text-muted" startOpen={rest.some((field) => field in draft)}>
        <div className="mt-3 grid gap-4 @lg:grid-cols-2">
          {rest.map((field) => (
            <div key={field} className={cn('min-w-0', /yaml|text/.test(FORMS[field]) && 'col-span-full')}>
              <Control field={field} {...props} />
            </div>
          ))}
        </div>
      </Disclosure>
    </Panel>
  );
}

function Control({ field, draft, definition, faults, onChange }: FieldsProps & { field: FieldName }) {
  const t = useTranslations('editor');
  const form = FORMS[field];
  const label = t(`fields.${field}`);
  const value = draft[field] ?? textOf(field, definition);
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
      hint={
        field === 'description' || field === 'parameters' || field === 'version' || field === 'secrets'
          ? t(`hints.${field}`, { example: 'order_id: { type: string, required: true }' })
          : undefined
      }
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
