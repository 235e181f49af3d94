import { Undo2 } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useTranslations } from 'use-intl';
import { useProgressToast } from '@/components/patterns/use-action';
import { Button } from '@/components/ui/button';
import { api } from '@/lib/apps/console/api';
import { useApi, useApiMutation } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';

interface RollBackProps {
  name: string;
  /** The version to withdraw, and the share that it has. */
  from: string;
  percent: number;
}

/** Acts on one click and offers Undo, because a rollback must never be slower than a release. */
export function RollBack({ name, from, percent }: RollBackProps) {
  const t = useTranslations('rollout');
  const showProgress = useProgressToast();
  const rollBack = useApiMutation('rollBack');
  const release = useApiMutation('release');
  const router = useRouter();
  const stories = useApi('listStories', { skill: name }).data?.items;
  // An unapproved version gets no Undo, because releasing it again needs an emergency release.
  const mayUndo = !stories?.some(
    ({ version, verdict, serving_version }) => version === from && serving_version && verdict !== 'approved',
  );

  /** Releases the withdrawn version again, with the same subjects and plan, unless another was released since. */
  async function restore({ version: replaces }: { version: string | null }): Promise<void> {
    const [ended] = percent < 100 ? (await api('listRollouts', { skill: name, limit: 1 })).items : [];
    const again = { percent: ended?.percent ?? percent, resumes: ended?.id };
    const { rollout } = await release.mutateAsync({ name, version: from, replaces, ...again });
    if (ended && rollout && location.pathname === routes.rollout(ended.id)) router.replace(routes.rollout(rollout.id));
  }
  function withdraw(): void {
    const done = rollBack.mutateAsync({ name, from });
    const undo = () => showProgress(done.then(restore), t('restored', { name, from }));
    showProgress(done, t('rolledBack', { name, from }), mayUndo ? undo : undefined);
  }
  return (
    <Button icon={Undo2} busy={rollBack.isPending} onClick={withdraw}>
      {t('rollBack', { from })}
    </Button>
  );
}
