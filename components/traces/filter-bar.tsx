import { useTranslations } from 'use-intl';
import { FilterChip, plainOptions } from '@/components/patterns/picker';
import { SearchBox } from '@/components/patterns/search-box';
import { Input, Select } from '@/components/ui/input';
import { useSkills } from '@/lib/client/queries';
import { errorCodeSchema } from '@/lib/features/executor/schema';
import { sourceFilterSchema } from '@/lib/features/traces/schema';
import { type Filters, RANGES, toLocalInput } from './filters';

interface FilterProps {
  filters: Filters;
  onChange: (filters: Partial<Filters>) => void;
}

export function FilterBar({ filters, onChange }: FilterProps) {
  const t = useTranslations('traces');
  const skills = useSkills().data ?? [];
  const choices = {
    skill: plainOptions(skills.map(({ name }) => name)),
    outcome: (['ok', 'error', 'fallback'] as const).map((value) => ({ value, label: t(`outcomes.${value}`) })),
    error_code: plainOptions(errorCodeSchema.options),
    source: sourceFilterSchema.options.map((value) => ({ value, label: t(`sources.${value}`) })),
    version: [],
    trace_id: [],
    subject: [],
  };
  // A call can name a skill that does not exist, and logs from elsewhere any code, so those take any text too.
  const takesText = ['skill', 'error_code', 'version', 'trace_id', 'subject'];
  const exactly = (text: string) => [{ value: text, label: t('exactly', { text }) }];
  return (
    <div className="flex flex-wrap gap-2">
      <SearchBox label={t('search')} value={filters.value} onChange={(value) => onChange({ value })} />
      {(Object.keys(choices) as (keyof typeof choices)[]).map((name) => (
        <FilterChip
          key={name}
          label={t(`filters.${name}`)}
          options={choices[name]}
          fromText={takesText.includes(name) ? exactly : undefined}
          chosen={filters[name]}
          onChoose={(value) => onChange({ [name]: value })}
        />
      ))}
    </div>
  );
}

export function TimeRange({ filters, start, onChange }: FilterProps & { start: Date }) {
  const t = useTranslations('traces');
  const isCustom = Boolean(filters.from ?? filters.to);
  function choose(value: string) {
    const range = RANGES.find((one) => one === value);
    onChange(range ? { range, from: null, to: null } : { from: start, to: new Date() });
  }
  return (
    <>
      {isCustom &&
        (['from', 'to'] as const).map((end) => (
          <Input
            key={end}
            type="datetime-local"
            step={1}
            max="9999-12-31T23:59"
            aria-label={t(end)}
            className="w-auto"
            value={toLocalInput(filters[end])}
            onChange={({ target }) => target.value && onChange({ [end]: new Date(target.value) })}
          />
        ))}
      <Select
        aria-label={t('timeRange')}
        value={isCustom ? 'custom' : filters.range}
        onChange={(event) => choose(event.target.value)}
      >
        {[...RANGES, 'custom' as const].map((range) => (
          <option key={range} value={range}>
            {t(`ranges.${range}`)}
          </option>
        ))}
      </Select>
    </>
  );
}
