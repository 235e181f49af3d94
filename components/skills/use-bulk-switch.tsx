import type { ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { NameList } from '@/components/patterns/facts';
import { useAction } from '@/components/patterns/use-action';

/** The skills that are not switched off themselves, but call one that is. */
export function callersOutside(skills: string[], switchedOff: { dependents: string[] }[]): string[] {
  return [...new Set(switchedOff.flatMap(({ dependents }) => dependents))].filter((name) => !skills.includes(name));
}

/** Switches several skills on or off. `turn` acts at once, and `ask` first names the other skills that would fail. */
export function useBulkSwitch(onSent?: () => void) {
  const t = useTranslations('bulk');
  const confirm = useConfirm();
  const update = useAction('switchSkills');

  function send(skills: string[], enabled: boolean, reason?: string, undo?: () => void) {
    update.run({ skills, enabled, reason }, t(enabled ? 'turnedOn' : 'turnedOff', { count: skills.length }), undo);
    onSent?.();
  }

  const turn = (skills: string[], enabled: boolean, reason?: string) =>
    send(skills, enabled, reason, () => send(skills, !enabled));

  const ask = (skills: string[], enabled: boolean, affected: string[], warning?: ReactNode) =>
    confirm({
      title: t(enabled ? 'confirmOn' : 'confirmOff', { count: skills.length }),
      text: t('affected', { count: affected.length }),
      details: (
        <>
          <NameList names={affected} />
          {warning}
        </>
      ),
      action: t(enabled ? 'on' : 'off'),
      danger: !enabled,
      askReason: true,
      onConfirm: (reason) => turn(skills, enabled, reason),
    });

  return { send, turn, ask, isPending: update.isPending };
}
