import { type Definition, type FlowStep, flowStepSchema } from '@/lib/domain/skill/definition';
import { hasExpression } from '@/lib/domain/skill/expressions';
import { type McpListing, mcpListingSchema } from '@/lib/domain/skill/mcp-content';
import { httpRemoteSchema, mcpRemoteSchema, type Remote, remoteKind } from '@/lib/domain/skill/remote';
import { isObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { zodErrorMessage } from '@/lib/util/zod-fields';
import { asFlag, closestWord } from '../parsing/spelling';
import { didYouMean, quote } from '../problems';
import type { Field } from './aliases';
import { asList, asText, LINES, readFlag } from './values';

const MAX_STEPS = 50;
const STEP_KEYS = flowStepSchema.keyof().options;

export function readSteps({ source }: Field): FlowStep[] {
  if (!Array.isArray(source.value) || source.value.length > MAX_STEPS)
    throw source.error(msg('flow.bad_steps', { limit: MAX_STEPS }), msg('remedy.start_steps_with_skill'));
  return source.items().map((item, index, all) => {
    const { value } = item;
    if (!isObject(value) || !asText(value.skill))
      throw item.error(msg('flow.step_without_skill', { step: index + 1 }), msg('remedy.add_step_skill'));
    // A misspelt `when` or `after_commit` would make a write run that should not.
    const stray = Object.keys(value).find((key) => !STEP_KEYS.includes(key as never) && key !== 'description');
    if (stray) {
      const remedy = didYouMean(closestWord(stray, STEP_KEYS) ?? STEP_KEYS.join(', '));
      throw item.error(msg('flow.unknown_step_key', { key: quote(stray) }), remedy);
    }
    const skill = asText(value.skill).normalize('NFC');
    const isOnly = all.filter((other) => Object(other.value).skill === value.skill).length === 1;
    const { data, error } = flowStepSchema.safeParse({
      id: asText(value.id) || (isOnly ? skill : `${skill}_${index + 1}`),
      skill,
      input: value.input ?? undefined,
      when: typeof value.when === 'boolean' ? `\${${value.when}}` : value.when,
      after_commit: 'after_commit' in value ? readFlag(item.at('after_commit'), 'after_commit') : false,
    });
    if (data) return data;
    const field = String(error.issues[0]?.path[0]);
    throw item.error(msg('flow.bad_step_field', { field, step: index + 1 }), msg('remedy.fix_step'));
  });
}

/** A rule is a text, or `{rule, message}`, which means the same as the two side by side. */
export function readRules({ source }: Field): string[] {
  const joined = (item: unknown): unknown => {
    const texts = isObject(item) ? Object.values(item).map(asText) : [];
    return texts.length > 1 && texts.some(hasExpression)
      ? texts.sort((a, b) => Number(hasExpression(b)) - Number(hasExpression(a))).join(' ')
      : item;
  };
  return asList(Array.isArray(source.value) ? source.value.map(joined) : joined(source.value), LINES);
}

/** True, false or one rule. Anything else is an error, because a guess could let a call through. */
export function readApprovalRule(field: Field): Definition['requires_approval'] {
  const { key, source } = field;
  const flag = asFlag(source.value);
  if (flag !== undefined) return flag || undefined;
  const [rule, ...others] = typeof source.value === 'string' ? [source.value.trim()] : readRules(field);
  if (rule && hasExpression(rule) && !others.length) return rule;
  throw source.error(msg('definition.bad_approval', { key, value: quote(source.value) }), msg('remedy.write_approval'));
}

export function readMcpListing({ source }: Field): McpListing {
  const { data, error } = mcpListingSchema.safeParse(source.value);
  if (data) return data;
  throw source.error(msg('mcp.listing_unreadable', { faults: zodErrorMessage(error) }));
}

export function readRemote({ source }: Field): Remote {
  const kind = remoteKind(source.value);
  if (kind === 'external') return 'elsewhere';
  const { data, error } = (kind === 'mcp' ? mcpRemoteSchema : httpRemoteSchema).safeParse(source.value);
  if (data) return data;
  throw source.error(msg('remote.unreadable', { faults: zodErrorMessage(error) }), msg('remedy.fix_remote'));
}
