import type { ComponentProps } from 'react';
import { useTranslations } from 'use-intl';
import { SelectField, TextareaField, TextField } from '@/components/patterns/form';
import { selectOptions } from '@/components/ui/input';
import { HTTP_METHODS } from '@/lib/domain/skill/remote';
import type { HttpDraft } from './draft';

interface HttpFieldsProps {
  http: HttpDraft;
  faults: Map<string, string>;
  onChange: (changed: Partial<HttpDraft>) => void;
}

export function ForwardHeadersField(input: Omit<ComponentProps<typeof TextField>, 'label'>) {
  const t = useTranslations('endUsers');
  return (
    <TextField label={t('forward')} hint={t('forwardHint')} {...input} className="ident" placeholder="X-User-Token" />
  );
}

export function HttpFields({ http, faults, onChange }: HttpFieldsProps) {
  const t = useTranslations('editor.http');
  const bound = (part: keyof HttpDraft) => ({
    value: http[part] ?? '',
    onChange: (event: { target: { value: string } }) => onChange({ [part]: event.target.value }),
  });
  return (
    <>
      <div className="grid grid-cols-[6.5rem_1fr] gap-3">
        <SelectField label={t('method')} {...bound('method')}>
          {selectOptions(HTTP_METHODS)}
        </SelectField>
        <TextField
          label={t('url')}
          hint={t('urlHint', { example: '{order_id}' })}
          error={faults.get('remote')}
          {...bound('url')}
          className="ident"
          placeholder="https://api.example.com/orders/{order_id}"
        />
      </div>
      <TextareaField
        label={t('headers')}
        hint={t('headersHint', { example: 'Authorization: Bearer {SHOP_API_KEY}' })}
        {...bound('headers')}
        className="ident"
      />
      <ForwardHeadersField {...bound('forward_headers')} />
      {http.method !== 'GET' && (
        <TextareaField
          label={t('body')}
          hint={t('bodyHint', { example: '{"id": {order_id}}' })}
          error={faults.get('body')}
          {...bound('body')}
          className="ident"
        />
      )}
    </>
  );
}
