import { Plus, X } from 'lucide-react';
import type { KeyboardEvent, ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { Badge } from '@/components/ui/badge';
import { Button, IconButton } from '@/components/ui/button';
import { type ControlProps, Field } from '@/components/ui/field';
import { Input, Select, Textarea } from '@/components/ui/input';
import { type JsonObject, textOrJson } from '@/lib/util/json';
import {
  childPath,
  choiceIndex,
  controlFor,
  fromTyped,
  isDraftObject,
  jsonTextOf,
  positionOf,
  syntaxErrorIn,
} from './draft';
import { FieldBadges } from './field-badges';
import { fieldFor, fieldsOf, type SchemaField } from './schema-fields';

interface ValueProps<Draft> {
  /** The whole schema, where references are looked up. */
  root: JsonObject;
  /** What is wrong, by path. */
  faults: Map<string, string>;
  path: string;
  draft: Draft;
  onChange: (draft: unknown) => void;
  /** Enter in a field of one line. */
  onEnter: () => void;
}
type FieldValueProps<Draft = unknown> = ValueProps<Draft> & { field: SchemaField };

/** The fields of one object. What the draft holds beyond the schema is shown too, since it would be sent. */
export function SchemaForm({
  schema,
  path,
  draft,
  onChange,
  ...form
}: ValueProps<JsonObject> & { schema: JsonObject }) {
  const t = useTranslations('skill');
  const declared = fieldsOf(schema, form.root);
  const extra = Object.keys(draft).filter((name) => !declared.some((field) => field.name === name));
  const fields = [...declared, ...extra.map((name) => fieldFor(name, {}, form.root))];
  if (fields.length === 0) return <p className="text-muted">{t('noFields')}</p>;
  return fields.map((field) => (
    <Value
      key={field.name}
      {...form}
      field={field}
      path={childPath(path, field.name)}
      draft={Object.hasOwn(draft, field.name) ? draft[field.name] : undefined}
      onChange={(child) => onChange({ ...draft, [field.name]: child })}
    />
  ));
}

function Value(props: FieldValueProps) {
  const t = useTranslations('playground');
  const { field, draft, faults, path } = props;
  const kind = controlFor(field, draft);
  if (kind === 'object') return <ObjectValue {...props} />;
  if (kind === 'array') return <ListValue {...props} draft={Array.isArray(draft) ? draft : []} />;
  const reason = syntaxErrorIn(draft);
  return (
    <Field
      label={<code className="ident">{field.name}</code>}
      aside={
        <>
          <FieldBadges field={field} />
          {typeof draft === 'string' && draft.endsWith('\n') && <Badge tone="warn">{t('endsInLineBreak')}</Badge>}
        </>
      }
      hint={field.description}
      error={reason ? t('badJson', { place: positionOf(reason) }) : faults.get(path)}
    >
      {(control) => <Control {...props} control={control} />}
    </Field>
  );
}

function Control({ field, draft, onChange, onEnter, control }: FieldValueProps & { control: ControlProps }) {
  const t = useTranslations('playground');
  const kind = controlFor(field, draft);
  const preset = field.schema.default ?? undefined;
  const placeholder = preset === undefined ? undefined : t('default', { value: textOrJson(preset) });
  const shared = { ...control, 'aria-required': field.required };

  if (kind === 'choice') {
    return (
      <Select
        {...shared}
        value={choiceIndex(field, draft)}
        onChange={(event) => onChange(field.choices[Number(event.target.value)])}
      >
        <option value={-1}>{placeholder ?? t('notSet')}</option>
        {field.choices.map((choice, index) => (
          <option key={JSON.stringify(choice)} value={index}>
            {textOrJson(choice)}
          </option>
        ))}
      </Select>
    );
  }
  // Text is in a textarea so that it can grow, but until it has several lines Enter runs the skill, as in any form.
  function onKeyDown(event: KeyboardEvent) {
    const isPlain = !(event.shiftKey || event.ctrlKey || event.metaKey || event.nativeEvent.isComposing);
    if (event.key !== 'Enter' || !isPlain || kind === 'json' || String(draft).includes('\n')) return;
    event.preventDefault();
    if (!event.repeat) onEnter();
  }
  const Box = kind === 'number' ? Input : Textarea;
  return (
    <Box
      {...shared}
      className="ident"
      onKeyDown={onKeyDown}
      placeholder={placeholder ?? (kind === 'json' ? 'JSON' : undefined)}
      value={kind === 'json' ? jsonTextOf(draft) : String(draft ?? '')}
      onChange={(event) => onChange(fromTyped(kind, event.target.value))}
    />
  );
}

function Group({ field, faults, path, children }: FieldValueProps & { children: ReactNode }) {
  return (
    <fieldset className="min-w-0">
      <legend className="flex flex-wrap items-center gap-x-2">
        <code className="ident font-medium wrap-anywhere">{field.name}</code> <FieldBadges field={field} />
      </legend>
      {field.description && <p className="text-xs text-muted">{field.description}</p>}
      {faults.has(path) && <p className="text-xs font-medium text-bad">{faults.get(path)}</p>}
      <div className="mt-2 space-y-3 border-l-2 pl-3">{children}</div>
    </fieldset>
  );
}

/** An optional object opens on request, which also lets a schema refer to itself. */
function ObjectValue(props: FieldValueProps) {
  const t = useTranslations('playground');
  const { field, draft, path, onChange } = props;
  // An item of a list already has a button that removes it.
  const alwaysOpen = (field.required && path === field.name) || (path.endsWith(']') && isDraftObject(draft));
  const open = isDraftObject(draft) || alwaysOpen;
  return (
    <Group {...props}>
      {open && <SchemaForm {...props} schema={field.schema} draft={isDraftObject(draft) ? draft : {}} />}
      {!alwaysOpen && (
        <Button size="small" icon={open ? X : Plus} onClick={() => onChange(open ? undefined : {})}>
          {t(open ? 'leaveOut' : 'fillIn', { name: field.name })}
        </Button>
      )}
    </Group>
  );
}

function ListValue(props: FieldValueProps<unknown[]>) {
  const t = useTranslations('playground');
  const { field, root, draft: items, path, onChange } = props;
  const item = fieldFor('', field.schema.items, root);
  const remove = (index: number) => onChange(items.length > 1 ? items.toSpliced(index, 1) : undefined);
  return (
    <Group {...props}>
      {items.map((draft, index) => {
        const name = childPath(field.name, index);
        return (
          <div key={name} className="grid grid-cols-[1fr_auto] items-start gap-1">
            <Value
              {...props}
              field={{ ...item, name }}
              path={childPath(path, index)}
              draft={draft}
              onChange={(changed) => onChange(items.with(index, changed))}
            />
            <IconButton label={t('removeItem', { name })} icon={X} onClick={() => remove(index)} />
          </div>
        );
      })}
      <Button size="small" icon={Plus} onClick={() => onChange([...items, item.kind === 'object' ? {} : undefined])}>
        {t('addItem')}
      </Button>
    </Group>
  );
}
