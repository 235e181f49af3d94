import { useMemo } from 'react';
import { cn } from '@/components/ui/cn';
import { changedPart, type Side } from './changed-part';
import { asText } from './format';

/** What one value was and what it became. */
export function Change({ label, before, after }: { label: string; before: unknown; after: unknown }) {
  const [removed, added] = useMemo(() => changedPart(asText(before), asText(after)), [before, after]);
  return (
    <figure aria-label={label} className="ident overflow-clip rounded-lg border">
      <figcaption className="bg-canvas px-3 py-1.5 text-muted wrap-anywhere">{label}</figcaption>
      <Lines as="del" side={removed} />
      <Lines as="ins" side={added} />
    </figure>
  );
}

const LOOKS = {
  del: { sign: '−', ground: 'bg-bad-soft', mark: 'bg-bad/20' },
  ins: { sign: '+', ground: 'bg-good-soft', mark: 'bg-good/20' },
};

function Lines({ as: Mark, side: { lead, changed, tail } }: { as: keyof typeof LOOKS; side: Side }) {
  if (!(lead || changed || tail)) return null;
  const { sign, ground, mark } = LOOKS[Mark];
  return (
    <div className={cn('flex gap-3 px-3 py-1.5', ground)}>
      <span className="select-none">{sign}</span>
      <p className="whitespace-pre-wrap wrap-anywhere">
        {lead}
        <Mark className={cn('rounded-xs no-underline', mark)}>{changed}</Mark>
        {tail}
      </p>
    </div>
  );
}
