'use client';

import { PenLine, Play } from 'lucide-react';
import { usePathname } from 'next/navigation';
import { useQueryState } from 'nuqs';
import { useTranslations } from 'use-intl';
import { MissingServer } from '@/components/connect/missing-server';
import { AttentionNotices } from '@/components/flows/attention';
import { FlowRuns } from '@/components/flows/runs';
import { Dashboard } from '@/components/health/dashboard';
import { CodeBlock } from '@/components/patterns/code-block';
import { prettyJson } from '@/components/patterns/format';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Page } from '@/components/patterns/page';
import { Panel } from '@/components/patterns/panel';
import { SkillRouting } from '@/components/routing/skill-routing';
import { useCan } from '@/components/shell/session';
import { StoryNotice } from '@/components/stories/story-notice';
import { ButtonLink } from '@/components/ui/button';
import { Tabs } from '@/components/ui/tabs';
import { useApi } from '@/lib/apps/console/queries';
import type { SkillDetail } from '@/lib/control/registry/schema';
import { lastSegment, routes } from '@/lib/domain/console-routes';
import { KINDS } from '@/lib/domain/skill/kinds';
import { SkillBadges } from './badges';
import { DefinitionView } from './definition-view';
import { DependencyGraph } from './dependency-graph';
import { ExportButton } from './export-dialog';
import { Files } from './files';
import { History } from './history';
import { NoSuchSkill } from './no-skills';
import { RecentCalls } from './recent-calls';
import { RunsElsewhere } from './runs-elsewhere';
import { StopControls } from './skill-controls';
import { Callers, StageSelect } from './stage';
import { SwitchRequests } from './switch-requests';
import { TeamButton } from './team-dialog';

export function SkillPage() {
  const t = useTranslations('nav');
  const name = lastSegment(usePathname());
  const query = useApi('getSkill', { name }, { refetchInterval: 10_000 });
  const skill = query.data;
  return (
    <Page
      title={name}
      parent={{ href: routes.skills, label: t('skills') }}
      lead={skill && <SkillBadges skill={skill} />}
      actions={skill && <Actions skill={skill} />}
    >
      <Loaded query={query} missing={<NoSuchSkill name={name} />}>
        {(loaded) => <Sections skill={loaded} />}
      </Loaded>
    </Page>
  );
}

function Actions({ skill }: { skill: SkillDetail }) {
  const t = useTranslations('skill');
  const can = useCan();
  const { name, version, rollout } = skill;
  const versions = useApi('listVersions', { name }).data?.items ?? [];
  const serving = version ?? rollout?.version;
  const from = serving ?? versions[0]?.version;
  return (
    <>
      <TeamButton skill={skill} />
      {can('operate', skill) && <StageSelect skill={skill} />}
      <StopControls skill={skill} />
      {can('propose') && from && (
        <ButtonLink icon={PenLine} href={routes.editor({ skill: name, from })}>
          {t('edit')}
        </ButtonLink>
      )}
      {can('execute', skill) && serving && KINDS[skill.kind].isServed && (
        <ButtonLink variant="primary" icon={Play} href={routes.playground(name)}>
          {t('try')}
        </ButtonLink>
      )}
    </>
  );
}

const TABS = ['definition', 'runs', 'health', 'tool', 'files', 'dependencies', 'routing', 'calls', 'history'] as const;

function Sections({ skill }: { skill: SkillDetail }) {
  const t = useTranslations('skill');
  const [tab] = useQueryState('tab');
  const contents = {
    definition: skill.definition && <DefinitionView definition={skill.definition} hash={skill.hash} />,
    tool: (
      <Panel title={t('tabs.tool')} note={t('toolNote')} actions={<ExportButton skill={skill.name} />}>
        <CodeBlock full label={skill.tool.name} language="json" code={prettyJson(skill.tool)} />
      </Panel>
    ),
    runs: <FlowRuns skill={skill.name} />,
    health: <Dashboard skill={skill.name} />,
    files: <Files skill={skill} />,
    dependencies: <DependencyGraph skill={skill} />,
    calls: <RecentCalls name={skill.name} />,
    routing: <SkillRouting skill={skill} />,
    history: <History skill={skill} />,
  };
  const { rollout } = skill;
  const stories = useApi('listStories', { skill: skill.name }, { refetchInterval: 10_000 }).data?.items;

  return (
    <>
      {tab !== 'runs' && <AttentionNotices skill={skill.name} />}
      <SwitchRequests only={(request) => request.skill === skill.name} />
      {skill.missing_server && <MissingServer name={skill.missing_server} blocks="skill" />}
      {stories?.map((story) => (
        <StoryNotice key={story.review_id} story={story} />
      ))}
      {rollout && stories?.every((story) => story.rollout?.id !== rollout.id) && (
        <Notice tone="accent" title={t('rollingOutText', rollout)}>
          <ButtonLink href={routes.rollout(rollout.id)}>{t('openRollout')}</ButtonLink>
        </Notice>
      )}
      {skill.kind === 'external' && <RunsElsewhere name={skill.name} />}
      {skill.stage === 'deprecated' && <Callers skill={skill} />}
      <Tabs
        tabs={TABS.filter((id) => id !== 'runs' || skill.kind === 'flow').map((id) => ({
          id,
          label: t(`tabs.${id}`),
          content: contents[id],
        }))}
      />
    </>
  );
}
