import { Undo2 } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { useReport } from '@/components/patterns/use-error-text';
import { Button } from '@/components/ui/button';
import { useApiChange } from '@/lib/client/queries';

interface RollBackProps {
  name: string;
  /** The version to withdraw, and the share that it has. */
  from: string;
  percent: number;
}

/** One click, with Undo in place of a question: going back must never be slower than releasing. */
export function RollBack({ name, from, percent }: RollBackProps) {
  const t = useTranslations('rollout');
  const report = useReport();
  const rollBack = useApiChange('rollBack');
  const release = useApiChange('release');
  const undo = () => report(release.mutateAsync({ name, version: from, percent }), () => t('restored', { name, from }));
  return (
    <Button
      icon={Undo2}
      busy={rollBack.isPending}
      onClick={(event) => {
        // The second half of a double click would withdraw the version that has just come back.
        if (event.detail < 2) report(rollBack.mutateAsync({ name, from }), () => t('rolledBack', { name, from }), undo);
      }}
    >
      {t('rollBack', { from })}
    </Button>
  );
}
