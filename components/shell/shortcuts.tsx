import { useTranslations } from 'use-intl';
import { Dialog } from '@/components/ui/dialog';
import { Kbd } from '@/components/ui/kbd';

export const MODIFIER = /Mac|iPhone|iPad/.test(globalThis.navigator?.userAgent ?? '') ? '⌘' : 'Ctrl';

const SHORTCUTS = [
  ['jump', `${MODIFIER} K`],
  ['search', '/'],
  ['next', 'J'],
  ['previous', 'K'],
  ['confirmMiss', 'C'],
  ['correctMiss', 'E'],
  ['dismissMiss', 'D'],
  ['undoMiss', 'U'],
  ['close', 'Esc'],
  ['run', `${MODIFIER} Enter`],
  ['help', '?'],
] as const;

export function Shortcuts({ onClose }: { onClose: () => void }) {
  const t = useTranslations('shortcuts');
  const tCommon = useTranslations('common');
  return (
    <Dialog title={t('title')} closeLabel={tCommon('close')} onClose={onClose}>
      <dl className="space-y-2.5">
        {SHORTCUTS.map(([id, keys]) => (
          <div key={id} className="flex justify-between">
            <dt>{t(id)}</dt>
            <dd>
              <Kbd>{keys}</Kbd>
            </dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
