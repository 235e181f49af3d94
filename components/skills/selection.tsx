import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import type { Column } from '@/components/patterns/data-table';
import { bullets } from '@/components/patterns/facts';
import { useReport } from '@/components/patterns/use-error-text';
import { Button } from '@/components/ui/button';
import { useApiChange } from '@/lib/client/queries';
import type { SkillRow } from './catalogue';

const MOST_NAMED = 12;

/** A column of tick boxes for these rows, and the bar that acts on them. A row that a filter hides is never acted on. */
export function useSelection(rows: SkillRow[]) {
  const t = useTranslations('bulk');
  const [ticked, setTicked] = useState<ReadonlySet<string>>(new Set());
  const chosen = rows.filter(({ name }) => ticked.has(name));
  const box = (label: string, checked: boolean, next: () => Iterable<string>) => (
    <input
      type="checkbox"
      aria-label={label}
      className="block size-4 accent-accent"
      checked={checked}
      onChange={() => setTicked(new Set(next()))}
    />
  );
  const isAll = chosen.length === rows.length;
  const column: Column<SkillRow> = {
    header: t('all'),
    control: box(t('all'), isAll, () => (isAll ? [] : rows.map(({ name }) => name))),
    className: 'w-9 pr-0! text-clip @max-xl:hidden',
    cell: ({ name }) =>
      box(t('one', { name }), ticked.has(name), () =>
        ticked.has(name) ? [...ticked].filter((other) => other !== name) : [...ticked, name],
      ),
  };
  return { column, bar: chosen.length > 0 && <Bar chosen={chosen} onDone={() => setTicked(new Set())} /> };
}

function Bar({ chosen, onDone }: { chosen: SkillRow[]; onDone: () => void }) {
  const t = useTranslations('bulk');
  const [confirm, report] = [useConfirm(), useReport()];
  const change = useApiChange('switchSkills');
  const namesFor = (enabled: boolean) =>
    chosen.filter((row) => row.enabled !== enabled && (row.version || row.rollout)).map(({ name }) => name);

  function turn(skills: string[], enabled: boolean, reason?: string, undo?: () => void) {
    report(
      change.mutateAsync({ skills, enabled, reason }),
      () => t(enabled ? 'turnedOn' : 'turnedOff', { count: skills.length }),
      undo,
    );
    onDone();
  }
  function ask(enabled: boolean) {
    const skills = namesFor(enabled);
    const others = new Set(
      enabled ? [] : chosen.flatMap(({ dependents }) => dependents).filter((name) => !skills.includes(name)),
    );
    confirm({
      title: t(enabled ? 'confirmOn' : 'confirmOff', { count: skills.length }),
      text: t('affected', { count: others.size }),
      details: <div className="ident empty:hidden">{bullets([...others].slice(0, MOST_NAMED))}</div>,
      action: t(enabled ? 'on' : 'off'),
      danger: !enabled,
      asksWhy: true,
      onConfirm: (reason) => turn(skills, enabled, reason, () => turn(skills, !enabled)),
    });
  }
  return (
    <div
      role="toolbar"
      aria-label={t('title')}
      className="floating fixed inset-x-4 bottom-6 mx-auto flex w-fit items-center gap-2 py-2 pr-2 pl-4"
    >
      <span className="mr-2 font-medium">{t('chosen', { count: chosen.length })}</span>
      {[true, false].map((enabled) => (
        <Button key={String(enabled)} disabled={!namesFor(enabled).length} onClick={() => ask(enabled)}>
          {t(enabled ? 'on' : 'off')}
        </Button>
      ))}
      <Button variant="ghost" onClick={onDone}>
        {t('clear')}
      </Button>
    </div>
  );
}
