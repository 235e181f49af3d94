import { useTranslations } from 'use-intl';
import { stringify } from 'yaml';
import { Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { ValueDiff } from '@/components/patterns/value-diff';
import { isSameJson } from '@/lib/domain/skill/content';
import type { Definition } from '@/lib/domain/skill/definition';
import { contentKindOf, LIVE_TEXT_TAG, type McpListing, type PromptText } from '@/lib/domain/skill/mcp-content';

const PARTS = ['text', 'arguments', 'resources', 'templates', 'schemes', 'annotations', 'icons', '_meta'] as const;
type ListingPart = (typeof PARTS)[number];

const yamlOf = (value: unknown): string => stringify(value, { lineWidth: 0 }).trimEnd();

/** A message of plain text reads as that text. Any other shows all that it holds. */
function promptAsText({ description, messages }: PromptText): string {
  const shown = messages.map(({ role, content }) => {
    const isPlain = Object.keys(content).length === 2 && typeof content.text === 'string';
    return `[${role}]\n${isPlain ? content.text : yamlOf(content)}`;
  });
  return [description ?? [], shown].flat().join('\n\n');
}

function partAsText(listing: McpListing | null | undefined, part: ListingPart): string | undefined {
  if (!listing?.[part]) return undefined;
  return part === 'text' && listing.text ? promptAsText(listing.text) : yamlOf(listing[part]);
}

/** A change of the `mcp` field, part by part. */
export function McpListingDiff(sides: { before: unknown; after: unknown }) {
  const t = useTranslations('mcpContent');
  const { before, after } = sides as Record<'before' | 'after', McpListing | null | undefined>;
  return (
    <>
      {before?.text && !after?.text && <Notice tone="warn" title={t('noLongerHeld')} />}
      {PARTS.filter((part) => !isSameJson(before?.[part], after?.[part])).map((part) => (
        <ValueDiff
          key={part}
          label={t(`parts.${part}`)}
          before={partAsText(before, part)}
          after={partAsText(after, part)}
          prose={part === 'text'}
        />
      ))}
    </>
  );
}

/** What an MCP server lists for this skill, as it was reviewed. */
export function McpListingView({ definition }: { definition: Definition }) {
  const t = useTranslations('mcpContent');
  const { mcp, tags } = definition;
  const kind = contentKindOf(definition);
  const isLive = kind === 'prompt' && (!mcp?.text || tags.includes(LIVE_TEXT_TAG));
  return (
    <>
      {kind && <Notice tone="neutral" title={t(`about.${kind}`)} />}
      {isLive && (
        <Notice tone="warn" title={t('notHeld')}>
          {t('notHeldText')}
        </Notice>
      )}
      {PARTS.filter((part) => mcp?.[part]).map((part) => (
        <Panel key={part} title={t(`parts.${part}`)}>
          <p className={`whitespace-pre-wrap wrap-anywhere ${part === 'text' ? '' : 'ident'}`}>
            {partAsText(mcp, part)}
          </p>
        </Panel>
      ))}
    </>
  );
}
