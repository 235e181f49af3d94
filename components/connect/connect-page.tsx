'use client';

import { Activity, Bot, Braces, FileJson, Laptop, Server } from 'lucide-react';
import { useSearchParams } from 'next/navigation';
import { useTranslations } from 'use-intl';
import { OpenApiImport } from '@/components/openapi/openapi-import';
import { Page } from '@/components/patterns/page';
import { useCan } from '@/components/shell/session';
import { ButtonLink } from '@/components/ui/button';
import { Link } from '@/components/ui/link';
import { routes } from '@/lib/domain/console-routes';
import { Agents } from './agents';
import { ApiReference } from './api-reference';
import { FunctionsInCode } from './functions';
import { Laptops } from './laptops/laptops';
import { OpenTelemetrySetup } from './opentelemetry';
import { Upstreams } from './upstreams';

/** The answers to "What do you have?". Each one's steps end at a first trace. */
const ANSWERS = [
  { id: 'agents', icon: Bot, Steps: Agents, needs: null },
  { id: 'servers', icon: Server, Steps: Upstreams, needs: 'operate' },
  { id: 'openapi', icon: FileJson, Steps: OpenApiImport, needs: 'importSkills' },
  { id: 'opentelemetry', icon: Activity, Steps: OpenTelemetrySetup, needs: null },
  { id: 'functions', icon: Braces, Steps: FunctionsInCode, needs: null },
  { id: 'laptops', icon: Laptop, Steps: Laptops, needs: null },
] as const;

const REFERENCE = { id: 'reference', Steps: ApiReference } as const;

export function ConnectPage() {
  const t = useTranslations();
  const can = useCan();
  const tab = useSearchParams().get('tab');
  const offered = ANSWERS.filter(({ needs }) => !needs || can(needs));
  const chosen = [...offered, REFERENCE].find(({ id }) => id === tab);
  if (chosen)
    return (
      <Page
        key={chosen.id}
        title={t(`connect.titles.${chosen.id}`)}
        parent={{ href: routes.connect(), label: t('nav.connect') }}
        isPlainTitle
      >
        <chosen.Steps />
      </Page>
    );
  return (
    <Page
      title={t('nav.connect')}
      lead={t('connect.lead')}
      actions={<ButtonLink href={routes.connect('reference')}>{t('connect.titles.reference')}</ButtonLink>}
    >
      <h2 className="text-lg font-semibold">{t('connect.question')}</h2>
      <ul className="grid max-w-5xl gap-3 @xl:grid-cols-2 @4xl:grid-cols-3">
        {offered.map(({ id, icon: Icon }) => (
          <li key={id} className="card relative flex gap-3 p-4 hover:border-accent">
            <Icon className="mt-0.5 size-5 shrink-0 text-accent" />
            <div className="min-w-0 space-y-1">
              <Link href={routes.connect(id)} className="font-semibold after:absolute after:inset-0">
                {t(`connect.titles.${id}`)}
              </Link>
              <p className="text-muted">{t(`connect.answers.${id}`)}</p>
            </div>
          </li>
        ))}
      </ul>
    </Page>
  );
}
