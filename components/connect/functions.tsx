import { useTranslations } from 'use-intl';
import { Snippets } from '@/components/patterns/code-block';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { Time } from '@/components/patterns/time';
import { useUrlChoice } from '@/components/patterns/use-url-choice';
import { Badge } from '@/components/ui/badge';
import { ButtonLink } from '@/components/ui/button';
import { Segmented } from '@/components/ui/segmented';
import { useApi } from '@/lib/apps/console/queries';
import type { FunctionSkill } from '@/lib/control/sources/functions/schema';
import { routes } from '@/lib/domain/console-routes';
import { FRAMEWORKS, functionSnippetsFor } from './function-snippets';
import { useKeyStep } from './key-step';

const LATEST_SHOWN = 10;

/** The steps from functions in an agent's code to a key, a snippet, their review and the first trace. */
export function FunctionsInCode() {
  const t = useTranslations();
  const framework = useUrlChoice('framework', FRAMEWORKS);
  const { key, panel, status } = useKeyStep('agent key');
  return (
    <div className="max-w-4xl space-y-5">
      {panel()}
      <Panel title={t('functions.codeStep')} actions={<Segmented label={t('functions.framework')} {...framework} />}>
        <p className="text-muted">{t(`functions.ways.${framework.value}`)}</p>
        <p className="text-muted">{t('functions.fillIn')}</p>
        <Snippets snippets={functionSnippetsFor(location.origin, key)[framework.value]} />
      </Panel>
      <ProposedFunctions />
      {status && <Panel title={t('functions.traceStep')}>{status}</Panel>}
    </div>
  );
}

function ProposedFunctions() {
  const t = useTranslations('functions');
  const query = useApi('listFunctions', { limit: LATEST_SHOWN }, { refetchInterval: 3000 });
  return (
    <Panel title={t('reviewStep')}>
      <p className="text-muted">{t('reviewText')}</p>
      <Loaded query={query}>
        {({ items, next_cursor }) =>
          items.length ? (
            <>
              <ul className="divide-y">
                {items.map((one) => (
                  <FunctionRow key={one.name} {...one} />
                ))}
              </ul>
              {next_cursor && <p className="text-xs text-muted">{t('onlyLatest', { count: LATEST_SHOWN })}</p>}
            </>
          ) : (
            <Notice tone="neutral" title={t('waiting')} />
          )
        }
      </Loaded>
    </Panel>
  );
}

function FunctionRow({ name, changed_by, changed_at, review_id }: FunctionSkill) {
  const t = useTranslations('functions');
  return (
    <li className="flex flex-wrap items-center gap-x-3 gap-y-1.5 py-2">
      <div className="min-w-0 flex-1 basis-48 wrap-anywhere">
        <p className="font-mono font-medium">{name}</p>
        <p className="text-xs text-muted">
          {changed_by} · <Time at={changed_at} />
        </p>
      </div>
      {review_id && <Badge tone="accent">{t('inReview')}</Badge>}
      <ButtonLink href={review_id ? routes.review(review_id) : routes.skill(name)}>
        {t(review_id ? 'openReview' : 'openSkill')}
      </ButtonLink>
    </li>
  );
}
