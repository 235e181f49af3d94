import type { ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { FlowDiagram } from '@/components/flows/flow-diagram';
import { CodeBlock } from '@/components/patterns/code-block';
import { CopyableId } from '@/components/patterns/copy';
import { bullets, Facts } from '@/components/patterns/facts';
import { asText, formatDuration } from '@/components/patterns/format';
import { Markdown } from '@/components/patterns/markdown';
import { Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { FieldList } from '@/components/playground/field-list';
import { useSandbox } from '@/components/sandbox/use-sandbox';
import { Badge } from '@/components/ui/badge';
import { Disclosure } from '@/components/ui/disclosure';
import { type Definition, isRepeatable } from '@/lib/domain/skill/definition';
import { KINDS } from '@/lib/domain/skill/kinds';
import { LEARNT_FIELDS, type Learnt, learntQueries } from '@/lib/domain/skill/learnt';
import { looksLikeRead } from '@/lib/domain/skill/read-only';
import { DEFAULT_RETRIES, DEFAULT_RETRY_DELAY_MS } from '@/lib/domain/skill/retries';
import type { JsonObject } from '@/lib/util/json';
import { McpListingView } from './mcp-listing';
import { SkillLink } from './skill-link';

export function DefinitionView({ definition, hash }: { definition: Definition; hash: string }) {
  const t = useTranslations('skill');
  const tLint = useTranslations('lint');
  const tApprovals = useTranslations('approvals');
  const approvalRule = definition.requires_approval;
  const rules = (all: string[]) =>
    all.length > 0 &&
    all.map((rule) => (
      <p key={rule} className="py-0.5">
        {rule}{' '}
        <Badge tone={rule.includes('${') ? 'accent' : 'neutral'}>
          {t(rule.includes('${') ? 'enforced' : 'notEnforced')}
        </Badge>
      </p>
    ));
  const { summary, description, example, returns, instructions } = definition;
  return (
    <div className="grid items-start gap-5 @4xl:grid-cols-[1fr_19rem]">
      <div className="min-w-0 space-y-5">
        <Panel title={summary ?? t('description')}>
          <p className="text-[0.9375rem] leading-relaxed whitespace-pre-line wrap-anywhere">{description.trim()}</p>
          <Facts
            className="empty:hidden @2xl:grid-cols-2"
            facts={[
              [t('triggers'), bullets(definition.triggers)],
              [t('nonTriggers'), bullets(definition.non_triggers)],
              [t('preconditions'), rules(definition.preconditions)],
              [
                t('requiresApproval'),
                approvalRule === true ? tApprovals('always') : approvalRule && rules([approvalRule]),
              ],
              [t('successCriteria'), rules(definition.success_criteria)],
              [t('sideEffects'), bullets(definition.side_effects)],
              [t('parameterNotes'), asText(definition.humanized_params)],
            ]}
          />
          {example !== null && <CodeBlock label={t('example')} language="json" code={asText(example)} />}
        </Panel>
        <McpListingView definition={definition} />
        {looksLikeRead(definition) && (
          <Notice tone="neutral" title={t('looksLikeRead')}>
            {tLint('looks_like_read')}
          </Notice>
        )}
        {learntQueries(definition).length > 0 && <LearntExamples {...definition} />}
        {definition.kind === 'flow' && (
          <Panel title={t('steps')}>
            <FlowDiagram flow={definition} />
          </Panel>
        )}
        {typeof definition.remote === 'object' && definition.remote && (
          <CodeBlock label={t('remote')} language="json" code={asText(definition.remote)} />
        )}
        <SchemaPanel title={t('parameters')} schema={definition.parameters} />
        {returns && <SchemaPanel title={t('returns')} schema={returns} />}
        {definition.extra_frontmatter && (
          <CodeBlock label={t('extraFrontmatter')} language="json" code={asText(definition.extra_frontmatter)} />
        )}
        {instructions.trim() && (
          <Panel title={t('instructions')}>
            <Markdown text={instructions} />
          </Panel>
        )}
      </div>
      <Details definition={definition} hash={hash} />
    </div>
  );
}

function LearntExamples(learnt: Learnt) {
  const t = useTranslations('learning');
  return (
    <Panel title={t('examples')} note={t('examplesNote')}>
      {LEARNT_FIELDS.filter((field) => learnt[field]).map((field) => (
        <Disclosure key={field} summary={t(field, { count: learnt[field]?.length ?? 0 })}>
          {bullets(learnt[field] ?? [])}
        </Disclosure>
      ))}
    </Panel>
  );
}

function SchemaPanel({ title, schema }: { title: string; schema: JsonObject }) {
  return (
    <Panel flush title={title}>
      <FieldList schema={schema} />
    </Panel>
  );
}

function each(items: string[], draw: (item: string) => ReactNode): ReactNode {
  return items.length > 0 && <span className="flex flex-wrap gap-x-2 gap-y-1">{items.map(draw)}</span>;
}

function Details({ definition, hash }: { definition: Definition; hash: string }) {
  const t = useTranslations('skill');
  const { handler, undo, fallback, retries = DEFAULT_RETRIES, retry_delay_ms = DEFAULT_RETRY_DELAY_MS } = definition;
  const isCalled = KINDS[definition.kind].hasHandler;
  const tSandbox = useTranslations('sandbox');
  const isSandboxed = useSandbox();
  const networkFact = definition.network ? 'networkAllowed' : isSandboxed && 'networkBlocked';
  const badge = (text: string) => <Badge key={text}>{text}</Badge>;
  const link = (name: string) => <SkillLink key={name} name={name} />;
  return (
    <Panel title={t('details')}>
      <Facts
        facts={[
          [t('owner'), definition.owner],
          [t('group'), definition.group],
          [t('tags'), each(definition.tags, badge)],
          [t('dependsOn'), each(definition.dependencies, link)],
          [t('undo'), undo && link(undo)],
          [t('fallback'), fallback ? link(fallback) : definition.fallback_message],
          [
            t('handler'),
            handler && (
              <code key="entry" className="ident">
                {handler.entry}
              </code>
            ),
          ],
          [
            t('limits'),
            isCalled && formatDuration(definition.timeout_ms) + (handler ? ` · ${definition.memory_mb} MB` : ''),
          ],
          [tSandbox('network'), handler && networkFact && tSandbox(networkFact)],
          [t('repeat'), isCalled && t(isRepeatable(definition) ? 'repeatSafe' : 'repeatUnsafe')],
          [
            t('retries'),
            isCalled &&
              isRepeatable(definition) &&
              t('retriesValue', { count: retries, delay: formatDuration(retry_delay_ms) }),
          ],
          [t('internal'), definition.internal && t('internalValue')],
          [t('secrets'), each(definition.secrets, badge)],
          [t('hash'), <CopyableId key="hash" id={hash} />],
        ]}
      />
    </Panel>
  );
}
