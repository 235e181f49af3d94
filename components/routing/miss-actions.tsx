import { Check, FilePlus, Pencil, X } from 'lucide-react';
import { type ComponentProps, useRef } from 'react';
import { useTranslations } from 'use-intl';
import { Picker, plainOptions } from '@/components/patterns/picker';
import { useHotkey } from '@/components/patterns/use-hotkey';
import { useCan } from '@/components/shell/session';
import { Button, ButtonLink } from '@/components/ui/button';
import { useSkills } from '@/lib/apps/console/queries';
import type { MissGroup } from '@/lib/control/misses/schema';
import { routes } from '@/lib/domain/console-routes';
import { SuggestFixLink } from './suggest-fix-link';
import type { MissDecisions } from './use-miss-decisions';

/** The triggers travel in an address, which a server refuses if it is too long. */
const TRIGGERS = { count: 10, length: 100 };

interface MissActionsProps {
  group: MissGroup;
  /** The queries that a decision covers. */
  queries: MissGroup['queries'];
  decisions: MissDecisions;
  isCurrent: boolean;
  onAct: () => void;
}

/** What Confirm says the right skill is. Null is "no skill", and undefined means that there is nothing to confirm. */
function proposedSkill({ state, case_skill, expected, guess, fits_no_skill }: MissGroup): string | null | undefined {
  if (state === 'wanted') return undefined;
  if (state === 'known') return case_skill;
  return expected ?? guess ?? (fits_no_skill ? null : undefined);
}

export function MissActions({ group, queries, decisions, isCurrent, onAct }: MissActionsProps) {
  const t = useTranslations();
  const skills = useSkills().data;
  const can = useCan();
  const names = skills?.map(({ name }) => name) ?? [];
  const ownsWrongChoice = can('confirmMisses', group.wrong_choices[0] ?? null);
  const mayExpect = (skill: string | null) => ownsWrongChoice || can('confirmMisses', skill);
  const ids = queries.flatMap((one) => one.ids);
  const proposed = proposedSkill(group);
  const hasCases = group.state !== 'open';
  const isWanted = group.fits_no_skill || Boolean(skills && proposed && !names.includes(proposed));
  const triggers = queries.flatMap(({ query }) => (query ? [...query].slice(0, TRIGGERS.length).join('') : []));
  const shared = { isCurrent, disabled: !ids.length };
  function confirm(skill: string | null, replace: boolean) {
    onAct();
    decisions.confirm(ids, skill, replace);
  }
  return (
    <div className="flex flex-wrap gap-2 pt-1">
      {proposed !== undefined && mayExpect(proposed) && (
        <KeyButton
          {...shared}
          hotkey="c"
          icon={Check}
          variant={isCurrent ? 'primary' : 'outline'}
          onClick={() => confirm(proposed, false)}
        >
          {proposed === null ? t('misses.confirmNone') : t('misses.confirm', { skill: proposed })}
        </KeyButton>
      )}
      <Picker
        label={t('misses.rightSkill')}
        options={[...plainOptions(names), { value: '', label: t('routing.none') }].filter(({ value }) =>
          mayExpect(value || null),
        )}
        onChoose={(name) => confirm(name || null, hasCases)}
      >
        <KeyButton {...shared} hotkey="e" icon={Pencil}>
          {t(hasCases ? 'misses.changeCases' : proposed === undefined ? 'misses.choose' : 'misses.correct')}
        </KeyButton>
      </Picker>
      <KeyButton
        {...shared}
        hotkey="d"
        icon={X}
        onClick={() => {
          onAct();
          decisions.dismiss(ids);
        }}
      >
        {t('misses.dismiss')}
      </KeyButton>
      {isWanted && triggers.length > 0 && (
        <ButtonLink href={routes.newSkill(triggers.slice(0, TRIGGERS.count))} icon={FilePlus}>
          {t('misses.write')}
        </ButtonLink>
      )}
      {group.case_skill && decisions.fixable.has(group.case_skill) && (
        <SuggestFixLink skill={group.case_skill} against={group.wrong_choices[0]} size="normal" />
      )}
    </div>
  );
}

/** A button that its key presses while its group is the current one. */
function KeyButton({
  hotkey,
  isCurrent,
  children,
  ...props
}: ComponentProps<typeof Button> & { hotkey: string; isCurrent: boolean }) {
  const label = useRef<HTMLSpanElement>(null);
  useHotkey(hotkey, () => label.current?.closest('button')?.click(), { enabled: isCurrent, repeats: false });
  return (
    <Button {...props} aria-keyshortcuts={isCurrent ? hotkey : undefined} className="max-w-full">
      <span ref={label} className="truncate">
        {children}
      </span>
      <kbd
        aria-hidden
        className={`rounded border border-current/40 px-1 font-sans text-xs uppercase pointer-coarse:hidden ${isCurrent ? '' : 'text-muted'}`}
      >
        {hotkey}
      </kbd>
    </Button>
  );
}
