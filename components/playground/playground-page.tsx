'use client';

import { Box, ChevronsUpDown, FlaskConical } from 'lucide-react';
import { parseAsString, useQueryStates } from 'nuqs';
import { useTranslations } from 'use-intl';
import { EmptyState } from '@/components/patterns/empty-state';
import { Loaded, Skeleton } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Page } from '@/components/patterns/page';
import { Picker } from '@/components/patterns/picker';
import { RequirePermission, useCan } from '@/components/shell/session';
import { SkillBadges } from '@/components/skills/badges';
import { NoSkills, NoSuchSkill } from '@/components/skills/no-skills';
import { Button, ButtonLink } from '@/components/ui/button';
import { useApi, useSkills } from '@/lib/apps/console/queries';
import type { SkillDetail } from '@/lib/control/registry/schema';
import { routes } from '@/lib/domain/console-routes';
import { writes } from '@/lib/domain/skill/definition';
import { PlaygroundTabs } from './playground-tabs';
import { useMayTry } from './try-proposal';
import { Workbench } from './workbench';

/** `trace` and `span` name a stored call to replay; `review` a proposed version to run beside the stable one. */
const parsers = { skill: parseAsString, trace: parseAsString, span: parseAsString, review: parseAsString };
const SUGGESTED = 6;

export function PlaygroundPage() {
  const t = useTranslations();
  return (
    <Page title={t('nav.playground')} lead={t('playground.lead')}>
      <RequirePermission to="execute">
        <PlaygroundTabs current="skill" />
        <Playground />
      </RequirePermission>
    </Page>
  );
}

function Playground() {
  const tOwnership = useTranslations('ownership');
  const t = useTranslations('playground');
  const [{ skill: name, trace, span, review }, setParams] = useQueryStates(parsers, { history: 'push' });
  const can = useCan();
  const skills = useSkills().data?.filter((skill) => can('execute', skill)) ?? [];
  const skill = useApi('getSkill', name ? { name } : null);
  return (
    <>
      <div className="flex flex-wrap items-center gap-x-3 gap-y-2">
        <Picker
          label={t('choose')}
          options={skills.map(({ name: value, summary }) => ({ value, label: value, note: summary }))}
          chosen={name}
          onChoose={(chosen) => setParams({ skill: chosen, trace: null, span: null, review: null })}
        >
          <Button icon={Box} size="large" className="w-full px-3 @4xl:w-[calc(50%-0.625rem)]">
            <span className={`flex-1 truncate text-left ${name ? 'font-mono' : ''}`}>{name ?? t('choose')}</span>
            <ChevronsUpDown className="text-muted" />
          </Button>
        </Picker>
        {skill.data && (
          <div className="flex flex-1 items-center justify-between gap-2 @4xl:pl-2">
            <SkillBadges skill={skill.data} />
            <ButtonLink variant="ghost" href={routes.skill(skill.data.name)}>
              {t('openSkill')}
            </ButtonLink>
          </div>
        )}
      </div>
      {name ? (
        <Loaded query={skill} missing={<NoSuchSkill name={name} />}>
          {(loaded) =>
            !can('execute', loaded) ? (
              <Notice tone="neutral" title={tOwnership('notYourSkill')} />
            ) : review ? (
              <Proposed key={`${review} ${name}`} skill={loaded} reviewId={review} />
            ) : trace ? (
              <Replay key={span} skill={loaded} traceId={trace} spanId={span} />
            ) : (
              <Workbench key={name} skill={loaded} />
            )
          }
        </Loaded>
      ) : (
        <Suggestions />
      )}
    </>
  );
}

function Replay({ skill, traceId, spanId }: { skill: SkillDetail; traceId: string; spanId: string | null }) {
  const t = useTranslations('playground');
  const trace = useApi('getTrace', { trace_id: traceId, span_id: spanId ?? undefined });
  const gone = (
    <>
      <Notice tone="warn" title={t('replayGone')} />
      <Workbench skill={skill} />
    </>
  );
  return (
    <Loaded query={trace} missing={gone}>
      {({ spans }) => {
        const span = spans.find(({ id }) => id === spanId);
        return span ? <Workbench skill={skill} replayed={span} /> : gone;
      }}
    </Loaded>
  );
}

function Proposed({ skill, reviewId }: { skill: SkillDetail; reviewId: string }) {
  const t = useTranslations('playground');
  const review = useApi('getReview', { id: reviewId });
  const version = review.data?.changes.find((change) => change.skill === skill.name)?.version;
  const proposed = useApi('getVersion', version ? { name: skill.name, version } : null);
  const mayTry = useMayTry(reviewId, skill.name);
  if (review.error || (review.data && !version)) return <Notice tone="warn" title={t('noProposal')} />;
  if (mayTry === undefined) return <Skeleton />;
  if (!mayTry)
    return (
      <Notice tone="neutral" title={t('operatorsOnly')}>
        <p>{t('operatorsOnlyText')}</p>
        <ButtonLink href={routes.review(reviewId)}>{t('backToReview')}</ButtonLink>
      </Notice>
    );
  return (
    <Loaded query={proposed}>
      {({ version, definition }) => {
        const { description, parameters, kind, read_only } = definition;
        const shown = { ...skill, description, parameters, kind, read_only, definition, enabled: true };
        return <Workbench skill={shown} proposal={{ reviewId, version, stableWrites: writes(skill) }} />;
      }}
    </Loaded>
  );
}

function Suggestions() {
  const can = useCan();
  const t = useTranslations('playground');
  return (
    <div className="card">
      <Loaded query={useSkills()}>
        {(skills) =>
          skills.length === 0 ? (
            <NoSkills />
          ) : (
            <EmptyState icon={FlaskConical} title={t('empty')} text={t('emptyText')}>
              {skills
                .filter((skill) => skill.enabled && skill.read_only && can('execute', skill))
                .slice(0, SUGGESTED)
                .map(({ name }) => (
                  <ButtonLink key={name} href={routes.playground(name)} className="ident max-w-full font-normal">
                    <span className="truncate">{name}</span>
                  </ButtonLink>
                ))}
            </EmptyState>
          )
        }
      </Loaded>
    </div>
  );
}
