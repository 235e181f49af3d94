import { useRouter } from 'next/navigation';
import { useTranslations } from 'use-intl';
import { Loaded } from '@/components/patterns/loaded';
import { ErrorNotice, Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { Time } from '@/components/patterns/time';
import { useServerText } from '@/components/patterns/use-server-text';
import { useCan } from '@/components/shell/session';
import { Badge } from '@/components/ui/badge';
import { Button, ButtonLink } from '@/components/ui/button';
import { Link } from '@/components/ui/link';
import { useApi, useApiMutation } from '@/lib/apps/console/queries';
import type { ImportResult } from '@/lib/control/sources/import-export/schema';
import { routes } from '@/lib/domain/console-routes';
import { MAX_SEEN_TOOLS, type SeenTool } from '@/lib/domain/traces/schema';
import { groupBy } from '@/lib/util/collections';

const REFRESH_MS = 3000;

/** The tools that agents' spans name and that are not registered, with one panel for each team. */
export function SeenTools() {
  const t = useTranslations('otel.tools');
  const router = useRouter();
  const tools = useApi('listSeenTools', {}, { refetchInterval: REFRESH_MS });
  const registration = useApiMutation('registerSeenTools');
  const byTeam = [...groupBy(tools.data?.items ?? [], ({ team }) => team)];
  function onSuccess({ review_id, problems }: ImportResult) {
    if (review_id && !problems.length) router.push(routes.review(review_id));
  }
  const register = (team: string | null, names: string[]) => registration.mutate({ team, names }, { onSuccess });
  return (
    <>
      <ErrorNotice error={registration.error} />
      {registration.data && <LeftOut {...registration.data} />}
      {byTeam.map(([team, items]) => (
        <TeamTools key={team} team={team} tools={items} busy={registration.isPending} onRegister={register} />
      ))}
      {byTeam.length === 0 && (
        <Panel title={t('title')}>
          <Loaded query={tools}>{() => <p className="text-muted">{t('none')}</p>}</Loaded>
        </Panel>
      )}
    </>
  );
}

function LeftOut({ problems, review_id }: ImportResult) {
  const t = useTranslations('otel.tools');
  const serverText = useServerText();
  if (!problems.length) return null;
  return (
    <Notice tone="warn" title={t('leftOut', { count: problems.length })}>
      {problems.map(({ file, skill, message }) => (
        <p key={file}>
          <code className="ident">{skill}</code> {serverText(message)}
        </p>
      ))}
      {review_id && <ButtonLink href={routes.review(review_id)}>{t('openReview')}</ButtonLink>}
    </Notice>
  );
}

interface TeamToolsProps {
  team: string | null;
  tools: SeenTool[];
  busy: boolean;
  onRegister(team: string | null, names: string[]): void;
}

function TeamTools({ team, tools, busy, onRegister }: TeamToolsProps) {
  const t = useTranslations('otel.tools');
  const mayRegister = useCan()('test', { team });
  const names = tools.map(({ name }) => name);
  const registerAll = mayRegister && (
    <Button variant="primary" busy={busy} onClick={() => onRegister(team, names)}>
      {t('registerAll', { count: names.length })}
    </Button>
  );
  return (
    <Panel title={team ? t('titleOf', { team }) : t('title')} actions={registerAll} flush>
      <p className="border-b px-4 py-2.5 text-muted">
        {t(team ? 'textOfTeam' : 'text')} {tools.length >= MAX_SEEN_TOOLS && t('full', { count: MAX_SEEN_TOOLS })}
      </p>
      <ul className="divide-y">
        {tools.map((tool) => (
          <li key={tool.name} className="flex items-center gap-4 px-4 py-2.5">
            <ToolSummary {...tool} />
            {mayRegister && tools.length > 1 && (
              <Button
                size="small"
                disabled={busy}
                aria-label={t('registerOne', { name: tool.name })}
                onClick={() => onRegister(team, [tool.name])}
              >
                {t('register')}
              </Button>
            )}
          </li>
        ))}
      </ul>
    </Panel>
  );
}

function ToolSummary({ name, description, inferred, caller, last_at }: SeenTool) {
  const t = useTranslations('otel.tools');
  return (
    <div className="min-w-0 flex-1 space-y-0.5">
      <p className="flex flex-wrap items-center gap-1.5">
        <Link href={routes.traces({ skill: name, range: '30d' })} className="ident link wrap-anywhere">
          {name}
        </Link>
        {!description && <Badge>{t('noDescription')}</Badge>}
        {inferred && <Badge>{t('noSchema')}</Badge>}
      </p>
      {description && <p className="line-clamp-2 wrap-anywhere">{description}</p>}
      <p className="text-xs text-muted wrap-anywhere">
        {caller} · <Time at={last_at} />
      </p>
    </div>
  );
}
