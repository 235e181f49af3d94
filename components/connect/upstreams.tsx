import { Plus, Server, Upload } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { EmptyState } from '@/components/patterns/empty-state';
import { bullets } from '@/components/patterns/facts';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { Time } from '@/components/patterns/time';
import { useAction, useProgressToast } from '@/components/patterns/use-action';
import { usePersistedForm } from '@/components/patterns/use-persisted-form';
import { useServerText } from '@/components/patterns/use-server-text';
import { useCan } from '@/components/shell/session';
import { SkillLinks } from '@/components/skills/skill-link';
import { Button, ButtonLink } from '@/components/ui/button';
import { Disclosure } from '@/components/ui/disclosure';
import { useApi, useApiMutation } from '@/lib/apps/console/queries';
import type { Upstream } from '@/lib/control/sources/mcp/schema';
import { queryString, routes } from '@/lib/domain/console-routes';
import { joinCommand } from '@/lib/domain/skill/command-line';
import { ImportServersDialog } from './import-servers';
import { ServerAccounts } from './server-accounts';
import { ServerContent } from './server-content';
import { ServerDialog } from './server-dialog';
import { toServerDraft, withoutCredentials } from './server-draft';

export function Upstreams() {
  const t = useTranslations('upstreams');
  const upstreams = useApi('listUpstreams', {}, { refetchInterval: 15_000 });
  const form = usePersistedForm('server form', toServerDraft({}), withoutCredentials);
  const tImport = useTranslations('serverImport');
  const tConnect = useTranslations('connect');
  const [isImporting, setImporting] = useState(false);
  const add = useCan()('addUpstream') && (
    <>
      <Button icon={Upload} onClick={() => setImporting(true)}>
        {tImport('open')}
      </Button>
      <Button variant="primary" icon={Plus} onClick={() => form.open()}>
        {t('add')}
      </Button>
    </>
  );
  return (
    <Panel flush title={t('title')} note={t('note')} actions={add}>
      <Loaded query={upstreams}>
        {({ items }) =>
          items.length ? (
            <ul className="divide-y">
              {items.map((upstream) => (
                <UpstreamRow
                  key={upstream.name}
                  upstream={upstream}
                  onEdit={() => form.open(toServerDraft(upstream))}
                />
              ))}
              <li className="flex flex-wrap items-center justify-between gap-2 px-4 py-3">
                <p className="text-muted">{tConnect('nextAgent')}</p>
                <ButtonLink href={routes.connect('agents')}>{tConnect('connectAgent')}</ButtonLink>
              </li>
            </ul>
          ) : (
            <EmptyState icon={Server} title={t('empty')} text={t('emptyText')} />
          )
        }
      </Loaded>
      {form.isOpen && <ServerDialog form={form} />}
      {isImporting && <ImportServersDialog onClose={() => setImporting(false)} />}
    </Panel>
  );
}

function UpstreamRow({ upstream, onEdit }: { upstream: Upstream; onEdit: () => void }) {
  const { name, url, command, skills, problems, checked_at, accounts } = upstream;
  // The notice about its account says why it has no skills and could not be checked.
  const canList = !accounts || accounts.admin === 'connected';
  const t = useTranslations('upstreams');
  const confirm = useConfirm();
  const serverText = useServerText();
  const check = useAction('checkUpstream');
  const removal = useAction('removeUpstream');
  const remove = () =>
    confirm({
      title: t('confirmRemove', { name }),
      text: t('confirmRemoveText'),
      action: t('remove'),
      danger: true,
      onConfirm: () => removal.run({ name }, t('removed', { name })),
    });
  return (
    <li className="space-y-2 px-4 py-3">
      <div className="flex flex-wrap items-center gap-x-1.5 gap-y-2">
        <div className="min-w-0 flex-1 basis-64">
          <p className="font-medium">
            {name}{' '}
            <span className="ml-1 text-xs font-normal text-muted">
              {checked_at && (
                <>
                  {t('checked')} <Time at={checked_at} />
                </>
              )}
            </span>
          </p>
          <p className="ident text-muted wrap-anywhere">{url ?? joinCommand(command)}</p>
        </div>
        <Button
          size="small"
          busy={check.isPending}
          onClick={() => check.run({ name }, ({ reviews }) => t('changed', { count: reviews.length }))}
        >
          {t('check')}
        </Button>
        {useCan()('addUpstream') && (
          <>
            <Button size="small" onClick={onEdit}>
              {t('edit')}
            </Button>
            <Button size="small" onClick={remove}>
              {t('remove')}
            </Button>
          </>
        )}
      </div>
      <ServerAccounts upstream={upstream} />
      {skills.length ? <Skills server={name} skills={skills} /> : canList && <ProposeAgainNotice name={name} />}
      <ServerContent content={upstream.content} />
      {canList && problems.length > 0 && (
        <Notice tone="warn" title={t('problems')}>
          {bullets(problems.map(serverText))}
        </Notice>
      )}
    </li>
  );
}

function Skills({ server, skills }: { server: string; skills: string[] }) {
  const t = useTranslations('upstreams');
  return (
    <Disclosure summary={t('skills', { count: skills.length })}>
      <div className="mt-1 ml-5 space-y-2">
        <SkillLinks names={skills} />
        <ButtonLink size="small" href={routes.skills + queryString({ group: server })}>
          {t('openGroup')}
        </ButtonLink>
      </div>
    </Disclosure>
  );
}

function ProposeAgainNotice({ name }: { name: string }) {
  const t = useTranslations('upstreams');
  const [router, showProgress] = [useRouter(), useProgressToast()];
  const check = useApiMutation('checkUpstream');
  async function propose() {
    const { reviews } = await check.mutateAsync({ name, again: true });
    if (reviews[0]) router.push(routes.review(reviews[0].id));
    return reviews.length;
  }
  return (
    <Notice tone="neutral" title={t('noSkills')}>
      <Button
        size="small"
        busy={check.isPending}
        onClick={() => showProgress(propose(), (count) => t('proposed', { count }))}
      >
        {t('proposeAgain')}
      </Button>
    </Notice>
  );
}
