import { useRouter } from 'next/navigation';
import { useRef, useState } from 'react';
import { useTranslations } from 'use-intl';
import { useProgressToast } from '@/components/patterns/use-action';
import { useCan } from '@/components/shell/session';
import { useApiMutation, useSkills } from '@/lib/apps/console/queries';
import type { MissDecision } from '@/lib/control/misses/schema';
import { routes } from '@/lib/domain/console-routes';

/** A skill that has new cases, and the skill that was chosen in its place. */
interface FixToSuggest {
  decision: string;
  skill: string;
  other: string | null;
}

/** Sends a person's decisions on misses. Each shows a toast with Undo. */
export function useMissDecisions() {
  const t = useTranslations('misses');
  const router = useRouter();
  const showProgress = useProgressToast();
  const [confirming, dismissing] = [useApiMutation('confirmMisses'), useApiMutation('dismissMisses')];
  const undoing = useApiMutation('undoMissDecision');
  const can = useCan();
  /** The skills for which the person can ask for a fix. */
  const fixable = new Set(
    useSkills().data?.flatMap((skill) => (skill.version && can('suggestFix', skill) ? skill.name : [])),
  );
  /** These misses are hidden at once, so that the next key press need not wait for the server. */
  const [pending, setPending] = useState<string[][]>([]);
  const [fixes, setFixes] = useState<FixToSuggest[]>([]);
  /** Kept for each miss, because a query may be in another group after the next decision. */
  const [leftOut, setLeftOut] = useState(new Set<string>());
  const setTicked = (ids: string[], isTicked: boolean) =>
    setLeftOut(new Set(isTicked ? [...leftOut].filter((id) => !ids.includes(id)) : [...leftOut, ...ids]));
  const undoable = useRef<Promise<MissDecision>[]>([]);

  async function undo(sent = undoable.current.at(-1)) {
    if (!sent || !undoable.current.includes(sent)) return;
    undoable.current = undoable.current.filter((other) => other !== sent);
    const decision = await sent.catch(() => null);
    if (!decision) return;
    const dropFix = () => setFixes((all) => all.filter((fix) => fix.decision !== decision.id));
    showProgress(undoing.mutateAsync({ id: decision.id }).then(dropFix), t('undone'));
  }

  function track(ids: string[], sent: Promise<MissDecision>): () => void {
    const settle = () => setPending((all) => all.filter((other) => other !== ids));
    setPending((all) => [...all, ids]);
    sent.then(settle, settle);
    undoable.current.push(sent);
    return () => undo(sent);
  }

  function confirm(ids: string[], skill: string | null, replace: boolean) {
    const sent = confirming.mutateAsync({ ids, expect_skill: skill, replace });
    const remembered = sent.then((decision) => {
      if (skill) setFixes((all) => [...all, { decision: decision.id, skill, other: decision.wrong_choice }]);
      return decision;
    });
    const next = skill &&
      fixable.has(skill) && {
        label: t('suggest'),
        onClick: () => sent.then(({ wrong_choice }) => router.push(routes.suggestFix(skill, wrong_choice))),
      };
    const done = ({ cases }: MissDecision) =>
      skill ? t('confirmed', { cases, skill }) : t('confirmedNone', { cases });
    showProgress(remembered, done, track(ids, sent), next || undefined);
  }

  function dismiss(ids: string[]) {
    const sent = dismissing.mutateAsync({ ids });
    showProgress(sent, t('dismissed', { count: ids.length }), track(ids, sent));
  }

  return {
    confirm,
    dismiss,
    undo,
    leftOut,
    setTicked,
    fixes: fixes.filter(({ skill }) => fixable.has(skill)),
    fixable,
    pending: new Set(pending.flat()),
  };
}

export type MissDecisions = ReturnType<typeof useMissDecisions>;
