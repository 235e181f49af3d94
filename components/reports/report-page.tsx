'use client';

import { CalendarCheck, ChevronLeft, ChevronRight, Download, Printer, Send } from 'lucide-react';
import { usePathname, useSearchParams } from 'next/navigation';
import { useFormatter, useLocale, useTranslations } from 'use-intl';
import { OverviewTabs } from '@/components/overview/overview-tabs';
import { EmptyState } from '@/components/patterns/empty-state';
import { bullets } from '@/components/patterns/facts';
import { saveFile } from '@/components/patterns/files';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Page } from '@/components/patterns/page';
import { Panel } from '@/components/patterns/panel';
import { useProgressToast } from '@/components/patterns/use-action';
import { useUrlChoice } from '@/components/patterns/use-url-choice';
import { useCan } from '@/components/shell/session';
import { TeamFilter, useTeamFilter } from '@/components/teams/team-filter';
import { Button, ButtonLink } from '@/components/ui/button';
import { Segmented } from '@/components/ui/segmented';
import { api } from '@/lib/apps/console/api';
import { useApi } from '@/lib/apps/console/queries';
import { lastSegment, routes } from '@/lib/domain/console-routes';
import type { ReportQuery, WeeklyReport } from '@/lib/observe/reports/schema';
import { AllRows } from './all-rows';
import { Fixes } from './fixes';
import { OfflineFigures } from './offline';
import { WorseRows } from './worse-rows';

const MAX_LISTED = 30;

export function ReportPage() {
  const t = useTranslations('report');
  const tSample = useTranslations('sample');
  const format = useFormatter();
  const by = useUrlChoice('by', { group: t('group'), owner: t('owner') });
  const asked = { week: lastSegment(usePathname()), by: by.value, locale: useLocale(), team: useTeamFilter() };
  const query = useApi('getReport', asked);
  const report = query.data;
  const days =
    report &&
    format.dateTimeRange(new Date(report.from), Date.parse(report.to) - 1, {
      dateStyle: 'medium',
      timeZone: report.timezone,
    });
  return (
    <Page
      title={t(report?.so_far ? 'titleSoFar' : 'title', { week: report?.week ?? '' })}
      lead={report && [report.team, days, report.timezone].filter(Boolean).join(' · ')}
      actions={
        <>
          <TeamFilter />
          {report && <Actions report={report} asked={asked} />}
        </>
      }
    >
      <OverviewTabs current="report" />
      <Loaded query={query}>
        {(loaded) => (
          <>
            {loaded.has_sample && <Notice tone="accent" title={tSample('included')} />}
            {loaded.rows.length > 0 ? (
              <p className="max-w-3xl text-base wrap-anywhere">{loaded.summary}</p>
            ) : (
              <div className="card">
                <EmptyState icon={CalendarCheck} title={loaded.summary} text={t('emptyText')}>
                  {loaded.so_far ? (
                    <ButtonLink href={routes.connect()}>{t('connect')}</ButtonLink>
                  ) : (
                    <ButtonLink href={routes.report('current', asked.team ? { team: asked.team } : {})}>
                      {t('seeCurrent')}
                    </ButtonLink>
                  )}
                </EmptyState>
              </div>
            )}
            <WorseRows report={loaded} />
            <OfflineFigures report={loaded} />
            <Fixes key={loaded.week} fixes={loaded.fixes} />
            {loaded.rows.length > 0 && (
              <AllRows report={loaded}>
                <Segmented label={t('by')} {...by} />
              </AllRows>
            )}
            {loaded.rows.length > 0 && <Housekeeping report={loaded} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Actions({ report, asked }: { report: WeeklyReport; asked: ReportQuery }) {
  const t = useTranslations('report');
  const showProgress = useProgressToast();
  const { week, previous_week, next_week, from, counted_to } = report;
  const { team } = asked;
  const view = Object.fromEntries(useSearchParams());
  const save = (format: 'md' | 'csv') => api('exportReport', { ...asked, format }).then(saveFile);
  return (
    <>
      <ButtonLink
        icon={ChevronLeft}
        aria-label={t('previous')}
        title={t('previous')}
        href={routes.report(previous_week, view)}
      />
      {next_week && (
        <ButtonLink
          icon={ChevronRight}
          aria-label={t('next')}
          title={t('next')}
          href={routes.report(next_week, view)}
        />
      )}
      {(['md', 'csv'] as const).map((format) => (
        <Button key={format} icon={Download} onClick={() => showProgress(save(format), String)}>
          {format === 'md' ? 'Markdown' : 'CSV'}
        </Button>
      ))}
      <Button icon={Printer} onClick={() => print()}>
        {t('print')}
      </Button>
      {useCan()('issueReport', { team }) && from < counted_to && <SendReport week={week} team={team} />}
    </>
  );
}

function SendReport({ week, team }: { week: string; team?: string }) {
  const t = useTranslations('report');
  const showProgress = useProgressToast();
  const subscribers = useApi('listWebhooks', {}).data?.items.filter(
    (webhook) => webhook.topics.includes('report') && (!team || webhook.team === team),
  );
  const mayAdd = useCan()('createWebhook', { team });
  if (subscribers?.length === 0)
    return (
      mayAdd && (
        <ButtonLink icon={Send} href={routes.alerts}>
          {t('setUpSending')}
        </ButtonLink>
      )
    );
  const names = subscribers?.map(({ name }) => name).join(', ') ?? '';
  return (
    <Button icon={Send} onClick={() => showProgress(api('issueReport', { week, team }), t('sent', { names }))}>
      {t('send')}
    </Button>
  );
}

function Housekeeping({ report }: { report: WeeklyReport }) {
  const t = useTranslations('report');
  const lists = {
    sequences: report.sequences.map(({ skills, count }) => t('sequence', { path: skills.join(' → '), count })),
    neverCalled: report.offered_never_called.map((one) => t('offers', one)),
    unused: report.unused,
    withoutCases: report.without_cases,
  };
  return (
    <div className="grid items-start gap-5 *:break-inside-avoid @3xl:grid-cols-2">
      {(Object.keys(lists) as (keyof typeof lists)[])
        .filter((name) => lists[name].length)
        .map((name) => (
          <Panel
            key={name}
            title={t(name)}
            note={
              lists[name].length > MAX_LISTED
                ? t('firstOf', { shown: MAX_LISTED, count: lists[name].length })
                : undefined
            }
          >
            {bullets(lists[name].slice(0, MAX_LISTED))}
          </Panel>
        ))}
    </div>
  );
}
