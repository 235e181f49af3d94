import { useTranslations } from 'use-intl';
import { Change } from '@/components/patterns/change';
import { useConfirm } from '@/components/patterns/confirm';
import { Loaded } from '@/components/patterns/loaded';
import { Panel } from '@/components/patterns/panel';
import { useReport } from '@/components/patterns/use-error-text';
import { useCan } from '@/components/shell/session';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { Disclosure } from '@/components/ui/disclosure';
import { api } from '@/lib/client/api';
import { useApi, useApiChange } from '@/lib/client/queries';
import type { FileContent, Review } from '@/lib/features/registry/schema';

export function PendingChange({ reviewId }: { reviewId: string }) {
  const review = useApi('getReview', { id: reviewId });
  return <Loaded query={review}>{(loaded) => <ReviewPanel review={loaded} />}</Loaded>;
}

function ReviewPanel({ review }: { review: Review }) {
  const t = useTranslations('review');
  const mayDecide = useCan()('operate');
  const { version, base_version: base } = review;
  return (
    <Panel
      title={t('title', { version })}
      note={base ? t('comparedWith', { base }) : t('firstVersion')}
      actions={mayDecide ? <Verdict review={review} /> : <Badge>{t('needsOperator')}</Badge>}
    >
      <div className="space-y-2">
        {/* A first version changes every field, and the page below already shows them. */}
        {base &&
          review.fields.map(({ field, before, after }) => (
            <Change key={field} label={field} before={before} after={after} />
          ))}
        {review.files.map((file) => (
          <Disclosure
            key={file.path}
            summary={
              <>
                <span className="ident">{file.path}</span> <Badge>{t(file.change)}</Badge>
              </>
            }
          >
            <FileChange review={review} {...file} />
          </Disclosure>
        ))}
      </div>
    </Panel>
  );
}

function FileChange({ review, path, change }: { review: Review } & Review['files'][number]) {
  const t = useTranslations('skill');
  const at = (version: string | null) => (version ? { name: review.skill, path, version } : null);
  const before = useApi('getSkillFile', change === 'added' ? null : at(review.base_version));
  const after = useApi('getSkillFile', change === 'removed' ? null : at(review.version));
  const textOf = (file?: FileContent) => (file?.encoding === 'base64' ? t('binary') : file?.content);
  const unfinished = [before, after].find((side) => side.isLoading || side.error);
  return (
    <Loaded query={unfinished ?? (before.data ? before : after)}>
      {() => <Change label={path} before={textOf(before.data)} after={textOf(after.data)} />}
    </Loaded>
  );
}

function Verdict({ review: { id, skill: name, version, status } }: { review: Review }) {
  const t = useTranslations('review');
  const confirm = useConfirm();
  const report = useReport();
  const release = useApiChange('release');
  const reject = useApiChange('rejectReview');

  async function approveAndRelease() {
    if (status === 'open') await api('approveReview', { id });
    await release.mutateAsync({ name, version, percent: 100 });
  }
  const askToRelease = () =>
    confirm({
      title: t('confirmRelease', { name, version }),
      text: t('confirmReleaseText'),
      action: t('release'),
      onConfirm: () => report(approveAndRelease(), () => t('released', { name, version })),
    });
  const askToReject = () =>
    confirm({
      title: t('confirmReject', { name, version }),
      text: t('confirmRejectText'),
      action: t('reject'),
      danger: true,
      onConfirm: () => report(reject.mutateAsync({ id }), () => t('rejected', { name, version })),
    });
  return (
    <>
      <Button busy={reject.isPending} onClick={askToReject}>
        {t('reject')}
      </Button>
      <Button variant="primary" busy={release.isPending} onClick={askToRelease}>
        {t(status === 'open' ? 'approveAndRelease' : 'release')}
      </Button>
    </>
  );
}
