import { Unlink } from 'lucide-react';
import { useId, useMemo } from 'react';
import { useTranslations } from 'use-intl';
import { EmptyState } from '@/components/patterns/empty-state';
import { Panel } from '@/components/patterns/panel';
import { Badge } from '@/components/ui/badge';
import { Link } from '@/components/ui/link';
import { useCentreCurrent } from '@/components/ui/use-centre-current';
import { WrappingName } from '@/components/ui/wrapping-name';
import type { SkillDetail } from '@/lib/control/registry/schema';
import { routes } from '@/lib/domain/console-routes';
import { layOutGraph, NODE } from './graph-layout';

/** A wide graph is squeezed to fit, down to this share of its width. Past that it scrolls. */
const MIN_SQUEEZE = 0.65;

export function DependencyGraph({ skill }: { skill: SkillDetail }) {
  const t = useTranslations('skill');
  const counts = { uses: skill.dependencies.length, usedBy: skill.dependents.length };
  return (
    <Panel flush title={t('tabs.dependencies')} note={t('graphNote', counts)}>
      {skill.graph.edges.length > 0 ? (
        <Drawing skill={skill} />
      ) : (
        <EmptyState icon={Unlink} tone="neutral" title={t('standsAlone')} text={t('standsAloneText')} />
      )}
    </Panel>
  );
}

function Drawing({ skill }: { skill: SkillDetail }) {
  const t = useTranslations('skill');
  const arrow = useId();
  const { width, height, nodes, paths } = useMemo(() => layOutGraph(skill.graph), [skill.graph]);
  const scroller = useCentreCurrent<HTMLDivElement>(skill.name);
  const share = (pixels: number) => `${(100 * pixels) / width}%`;
  return (
    <div
      ref={scroller}
      className="overflow-x-auto bg-[radial-gradient(var(--color-line)_1px,transparent_1px)] bg-size-[16px_16px] px-4 py-12"
    >
      <div className="relative mx-auto" style={{ minWidth: width * MIN_SQUEEZE, maxWidth: width, height }}>
        <svg
          aria-hidden="true"
          viewBox={`0 0 ${width} ${height}`}
          preserveAspectRatio="none"
          className="size-full fill-none stroke-muted"
          strokeWidth={1.25}
        >
          <marker id={arrow} markerWidth={8} markerHeight={8} refX={7} refY={4}>
            <path d="M2 1l4 3-4 3" strokeWidth={1} />
          </marker>
          {paths.map((path) => (
            <path key={path} d={path} markerEnd={`url(#${arrow})`} />
          ))}
        </svg>
        {nodes.map(({ name, enabled, x, y }) => (
          <Link
            key={name}
            href={routes.skill(name, 'dependencies')}
            title={name}
            aria-label={enabled ? name : `${name} ${t('off')}`}
            aria-current={name === skill.name}
            style={{ left: share(x), top: y, width: share(NODE.width), height: NODE.height }}
            className="absolute flex items-center justify-center gap-2 rounded-lg border border-edge bg-surface px-2 shadow-card hover:border-accent aria-[current=true]:border-accent aria-[current=true]:bg-accent-soft"
          >
            <span className="ident line-clamp-2 text-center leading-4 wrap-anywhere">
              <WrappingName name={name} />
            </span>
            {!enabled && <Badge tone="warn">{t('off')}</Badge>}
          </Link>
        ))}
      </div>
    </div>
  );
}
