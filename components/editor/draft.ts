import { parse, stringify } from 'yaml';
import { headerLines, headersIn, linesOf } from '@/components/patterns/typed-text';
import type { Definition, EditableField } from '@/lib/core/definition';

/** How each field is typed. */
export const FORMS = {
  summary: 'line',
  description: 'text',
  triggers: 'list',
  non_triggers: 'list',
  parameters: 'yaml',
  instructions: 'text',
  owner: 'line',
  group: 'line',
  tags: 'list',
  dependencies: 'list',
  returns: 'yaml',
  example: 'yaml',
  humanized_params: 'yaml',
  side_effects: 'list',
  preconditions: 'list',
  success_criteria: 'list',
  secrets: 'list',
  undo: 'line',
  fallback: 'line',
  fallback_message: 'line',
  timeout_ms: 'line',
  memory_mb: 'line',
  max_concurrency: 'line',
  steps: 'yaml',
  output: 'yaml',
  read_only: 'flag',
  idempotent: 'flag',
  version: 'line',
} as const satisfies Record<Exclude<EditableField, 'remote'> | 'version', string>;
export type FieldName = keyof typeof FORMS;

/** The text of each control that has been touched. */
export type Draft = Partial<Record<FieldName | 'name' | 'language' | 'code' | 'note', string>> & { http?: HttpDraft };
export type HttpDraft = Record<'method' | 'url' | 'headers' | 'body', string>;

export function httpOf(draft: Draft, definition: Definition | undefined): HttpDraft | null {
  if (!definition)
    return draft.language === 'http' ? (draft.http ?? { method: 'GET', url: '', headers: '', body: '' }) : null;
  const { remote } = definition;
  if (typeof remote === 'string' || !remote || !('url' in remote)) return null;
  return (
    draft.http ?? {
      ...remote,
      headers: headerLines(remote.headers),
      body: remote.body === null ? '' : JSON.stringify(remote.body, null, 2),
    }
  );
}

export function textOf(field: FieldName, definition: Definition | undefined): string {
  const value = field === 'version' ? null : definition?.[field];
  if (value === undefined || value === null || value === false) return '';
  if (FORMS[field] === 'yaml') return stringify(value, { lineWidth: 0 }).trimEnd();
  return Array.isArray(value) ? value.join('\n') : String(value);
}

function readValue(field: FieldName, text: string): unknown {
  if (FORMS[field] === 'flag') return text !== '';
  if (FORMS[field] === 'yaml') return parse(text);
  return FORMS[field] === 'list' ? linesOf(text) : text.trim();
}

/** Only what was edited is sent, so nothing else is changed by a trip through text. */
export function changesOf(
  draft: Draft,
  definition: Definition | undefined,
): { changes: Record<string, unknown>; faults: Map<string, string> } {
  const changes: Record<string, unknown> = {};
  const faults = new Map<string, string>();
  function change(field: string, read: () => unknown): void {
    try {
      changes[field] = JSON.parse(JSON.stringify(read()));
    } catch (error) {
      faults.set(field, (error as Error).message.split(/:?\n/)[0] ?? '');
    }
  }
  for (const field of Object.keys(FORMS) as FieldName[]) {
    const text = draft[field];
    if (text !== undefined && text !== textOf(field, definition)) change(field, () => readValue(field, text));
  }
  const http = (draft.http || !definition) && httpOf(draft, definition);
  if (http)
    change('remote', () => ({
      ...http,
      headers: headersIn(http.headers),
      body: http.method === 'GET' ? null : parse(http.body),
    }));
  return { changes, faults };
}

export const STARTERS = {
  typescript: 'export default async function run(input: Record<string, unknown>) {\n  return { input };\n}\n',
  python: 'def run(params: dict) -> dict:\n    return {"input": params}\n',
};

export const languageOf = ({ language }: Draft) =>
  language === 'typescript' || language === 'python' ? language : undefined;
