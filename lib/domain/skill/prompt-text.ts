// The part of a prompt that can be reviewed: its text, with a placeholder in place of each argument.

import { isObject } from '@/lib/util/json';
import { escapeRegExp } from '@/lib/util/regex';
import { storable } from '@/lib/util/storable';
import type { McpListing, PromptText } from './mcp-content';

type PromptMessage = PromptText['messages'][number];
type PromptArguments = McpListing['arguments'];

export const placeholdersFor = (declared: PromptArguments = []): Record<string, string> =>
  Object.fromEntries(declared.map(({ name }) => [name, `{{${name}}}`]));

/** An image, a sound or a binary file. */
export const isBinary = ({ content }: PromptMessage): boolean =>
  'data' in content || 'blob' in Object(content.resource);

export const textOfPrompt = ({ description, messages }: PromptText): PromptText =>
  storable({ ...(description !== undefined && { description }), messages: messages.filter((one) => !isBinary(one)) });

/** An argument that is not given becomes empty. What an argument holds is never read as a placeholder. */
export function fillPrompt(text: PromptText, declared: PromptArguments, given: Record<string, string>): PromptText {
  const values = new Map(
    Object.entries(placeholdersFor(declared)).map(([name, mark]) => [
      mark,
      Object.hasOwn(given, name) ? given[name] : '',
    ]),
  );
  if (!values.size) return text;
  const pattern = new RegExp([...values.keys()].map(escapeRegExp).join('|'), 'g');
  function visit(value: unknown): unknown {
    if (typeof value === 'string') return value.replace(pattern, (mark) => values.get(mark) ?? '');
    if (Array.isArray(value)) return value.map(visit);
    return isObject(value) ? Object.fromEntries(Object.entries(value).map(([key, one]) => [key, visit(one)])) : value;
  }
  return visit(text) as PromptText;
}
