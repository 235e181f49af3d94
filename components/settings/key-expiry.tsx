import type { ComponentProps, ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { SelectField } from '@/components/patterns/form';
import { Notice } from '@/components/patterns/notice';
import { Time } from '@/components/patterns/time';
import { selectOptions } from '@/components/ui/input';
import type { ApiKey } from '@/lib/control/access/keys/schema';
import { addMs, DAY_MS } from '@/lib/util/time';

const LIFETIME_DAYS = ['1', '7', '30', '90', '365'];

/**
 * The `expires_at` for a choice of `LifetimeField`. `from` is the time when the form opened, so that a double click
 * sends the same request twice, and only one key is made.
 */
export function expiryOf(choice: string, from: Date): string | null | undefined {
  if (choice === 'same') return undefined;
  return choice === 'never' ? null : addMs(from, Number(choice) * DAY_MS).toISOString();
}

/** How long a new key lasts. With `offersSame`, it can last as long as the key that it replaces. */
export function LifetimeField({ offersSame, ...field }: ComponentProps<typeof SelectField> & { offersSame?: boolean }) {
  const t = useTranslations('keys');
  return (
    <SelectField {...field}>
      {offersSame && <option value="same">{t('sameLifetime')}</option>}
      <option value="never">{t('noExpiry')}</option>
      {selectOptions(LIFETIME_DAYS, (days) => t('afterDays', { days: Number(days) }))}
    </SelectField>
  );
}

export function ExpiryNotice({ apiKey, children }: { apiKey: ApiKey; children: ReactNode }) {
  const t = useTranslations('keys');
  const { name, status, expires_at, last_used_at } = apiKey;
  const hasExpired = status === 'expired';
  return (
    <Notice tone={hasExpired ? 'bad' : 'warn'} title={t(hasExpired ? 'hasExpired' : 'expiresSoon', { name })}>
      <div className="flex flex-wrap items-center gap-x-4 gap-y-1.5">
        <span>
          {t(hasExpired ? 'expired' : 'expires')} {expires_at && <Time at={expires_at} />}
        </span>
        {last_used_at ? (
          <span>
            {t('lastUsed')} <Time at={last_used_at} />
          </span>
        ) : (
          <span>{t('neverUsed')}</span>
        )}
        {children}
      </div>
    </Notice>
  );
}
