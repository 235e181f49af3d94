import { useFormatter, useTranslations } from 'use-intl';
import { cn } from '@/components/ui/cn';
import { filterByState, type SkillListView, type SkillRow, STATES } from './catalogue';

interface StateCardsProps {
  rows: SkillRow[] | undefined;
  /** Whether the calls have loaded. Until then nobody knows which skills have failures. */
  counted: boolean;
  state: SkillListView['state'];
  onChoose: (state: SkillListView['state']) => void;
}

/** How many skills are in each state; each card is also that state's filter. */
export function StateCards({ rows, counted, state, onChoose }: StateCardsProps) {
  const t = useTranslations('skills.states');
  const format = useFormatter();
  return (
    <div className="card flex divide-x overflow-x-auto">
      {[null, ...STATES].map((id) => {
        const count = rows && (counted || id !== 'failing') ? filterByState(rows, id).length : undefined;
        return (
          <button
            key={id}
            type="button"
            aria-pressed={id === state}
            onClick={() => onChoose(id === state ? null : id)}
            className="group flex flex-1 flex-col justify-between gap-0.5 px-2.5 py-2.5 text-left -outline-offset-2 hover:bg-canvas aria-pressed:shadow-[inset_0_-2px_var(--color-accent)] @2xl:px-4 @2xl:py-3"
          >
            <span className="text-xs font-medium text-muted group-aria-pressed:text-accent">{t(id ?? 'all')}</span>
            <span className={cn('text-xl font-semibold tabular-nums', id === 'failing' && count && 'text-warn')}>
              {count === undefined ? '–' : format.number(count)}
            </span>
          </button>
        );
      })}
    </div>
  );
}
