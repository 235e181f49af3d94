import { useFormatter, useTranslations } from 'use-intl';
import { FilterChip, plainOptions } from '@/components/patterns/picker';
import { SearchBox } from '@/components/patterns/search-box';
import { useNames } from '@/components/patterns/use-names';
import { Input, Select, selectOptions } from '@/components/ui/input';
import { useApi, useSkills } from '@/lib/apps/console/queries';
import { errorCodeSchema } from '@/lib/domain/call/schema';
import { NONE } from '@/lib/domain/metrics/counting';
import {
  armSchema,
  basisSchema,
  feedbackOutcomeSchema,
  outcomeFilterSchema,
  sourceFilterSchema,
} from '@/lib/domain/traces/schema';
import { type Filters, fromLocalInput, RANGES, toLocalInput } from './filters';
import { useTimeZone } from './use-time-zone';

interface FilterProps {
  filters: Filters;
  onChange: (filters: Partial<Filters>) => void;
}

export function FilterBar({ filters, onChange }: FilterProps) {
  const t = useTranslations('traces');
  const format = useFormatter();
  const timeZone = useTimeZone();
  const skills = useSkills().data ?? [];
  const names = plainOptions(skills.map(({ name }) => name));
  const known = skills.find(({ name }) => name === filters.skill);
  const versions = useApi('listVersions', known ? { name: known.name } : null).data?.items ?? [];
  const codeName = useNames('codes');
  const none = { value: NONE, label: t('none') };
  const always = {
    skill: names,
    version: [...plainOptions(versions.map(({ version }) => version)), none],
    outcome: outcomeFilterSchema.options.map((value) => ({ value, label: t(`outcomeFilters.${value}`) })),
    error_code: [...errorCodeSchema.options.map((value) => ({ value, label: codeName(value) })), none],
    source: sourceFilterSchema.options.map((value) => ({ value, label: t(`sources.${value}`) })),
    trace_id: [],
    subject: [],
    user: [],
  };
  // Links from reports and rollouts bring these, so each is shown only while it is set.
  const choices = {
    ...always,
    group: plainOptions([...new Set(skills.flatMap(({ group }) => group ?? []))]),
    owner: plainOptions([...new Set(skills.flatMap(({ owner }) => owner ?? []))]),
    team: plainOptions([...new Set(skills.flatMap(({ team }) => team ?? []))]),
    rollout: plainOptions(filters.rollout ? [filters.rollout] : []),
    arm: armSchema.options.map((value) => ({ value, label: t(`arms.${value}`) })),
    feedback: feedbackOutcomeSchema.options.map((value) => ({ value, label: t(`feedback.${value}`) })),
    meant_for: names,
    failed_in: names,
    basis: basisSchema.options.map((value) => ({ value, label: t(`bases.${value}`) })),
  };
  const shown = (Object.keys(choices) as (keyof typeof choices)[]).filter((name) => name in always || filters[name]);
  const finished = filters.finished_by && format.dateTime(filters.finished_by, { timeStyle: 'medium', timeZone });
  // A call can name a skill that does not exist, and an external log any error code, so these filters take any text.
  const takesText = ['skill', 'error_code', 'version', 'trace_id', 'subject', 'user'];
  const exactly = (text: string) => [{ value: text, label: t('exactly', { text }) }];
  return (
    <div className="flex flex-wrap gap-2">
      <SearchBox label={t('search')} value={filters.value} onChange={(value) => onChange({ value })} />
      {shown.map((name) => (
        <FilterChip
          key={name}
          label={t(`filters.${name}`)}
          options={choices[name]}
          fromText={takesText.includes(name) ? exactly : undefined}
          chosen={filters[name]}
          onChoose={(value) => onChange({ [name]: value })}
        />
      ))}
      {finished && (
        <FilterChip
          label={t('filters.finished_by')}
          options={plainOptions([finished])}
          chosen={finished}
          onChoose={(value) => value || onChange({ finished_by: null })}
        />
      )}
    </div>
  );
}

export function TimeRangePicker({ filters, start, onChange }: FilterProps & { start: Date }) {
  const t = useTranslations('traces');
  const timeZone = useTimeZone();
  // `finished_by` belongs to the range that an alert counted.
  const change = (range: Partial<Filters>) => onChange({ ...range, finished_by: null });
  const isCustom = Boolean(filters.from ?? filters.to);
  function choose(value: string) {
    const range = RANGES.find((one) => one === value);
    change(range ? { range, from: null, to: null } : { from: start, to: new Date() });
  }
  return (
    <>
      <span title={t('timeZone')} className="self-center text-xs text-muted">
        {timeZone}
      </span>
      {isCustom &&
        (['from', 'to'] as const).map((end) => (
          <Input
            key={end}
            type="datetime-local"
            step={1}
            max="9999-12-31T23:59"
            aria-label={t(end)}
            className="w-auto"
            value={toLocalInput(filters[end], timeZone)}
            onChange={({ target }) => target.value && change({ [end]: fromLocalInput(target.value, timeZone) })}
          />
        ))}
      <Select
        aria-label={t('timeRange')}
        value={isCustom ? 'custom' : filters.range}
        onChange={(event) => choose(event.target.value)}
      >
        {selectOptions([...RANGES, 'custom' as const], (range) => t(`ranges.${range}`))}
      </Select>
    </>
  );
}
