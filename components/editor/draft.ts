import { parse, parseDocument, stringify } from 'yaml';
import { commaList, formatHeaders, linesOf, parseHeaders } from '@/components/patterns/parse-text';
import type { HandlerCode, HandlerLanguage } from '@/lib/control/sources/editor/schema';
import { isSameJson } from '@/lib/domain/skill/content';
import type { Definition, EditableField } from '@/lib/domain/skill/definition';
import { KINDS, type Kind } from '@/lib/domain/skill/kinds';
import { keepPlaceholders } from '@/lib/domain/skill/yaml-placeholders';

/** The kind of control for each field. */
export const CONTROLS = {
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
  requires_approval: 'line',
  success_criteria: 'list',
  secrets: 'list',
  undo: 'line',
  fallback: 'line',
  fallback_message: 'line',
  timeout_ms: 'line',
  memory_mb: 'line',
  max_concurrency: 'line',
  retries: 'line',
  retry_delay_ms: 'line',
  extra_frontmatter: 'yaml',
  mcp: 'yaml',
  steps: 'yaml',
  output: 'yaml',
  read_only: 'flag',
  network: 'flag',
  idempotent: 'flag',
  internal: 'flag',
  version: 'line',
} as const satisfies Record<Exclude<EditableField, 'remote'> | 'version', string>;
export type EditorField = keyof typeof CONTROLS;

/** What a new skill can be. */
type NewSkillKind = 'instructions' | HandlerLanguage | 'http' | 'flow';

/** The text of each control that has been touched. Each language has its own code, so a change of kind loses nothing. */
export type EditorDraft = Partial<Record<EditorField | HandlerLanguage | 'name' | 'note', string>> & {
  choice?: NewSkillKind;
  http?: HttpDraft;
};
export type HttpDraft = Record<'method' | 'url' | 'headers' | 'body', string> & { forward_headers?: string };

/** The version that is being edited. A new skill has none. */
export interface EditedVersion {
  definition: Definition;
  /** Null unless the code can be changed in the console. */
  handler: HandlerCode | null;
}

const ALL = Object.keys(CONTROLS) as EditorField[];
const WORDING: EditorField[] = ['summary', 'description', 'triggers', 'non_triggers'];
const MAIN_FIELDS: Partial<Record<Kind, EditorField[]>> = {
  instructions: ['instructions'],
  http: ['parameters', 'secrets', 'read_only'],
  flow: ['parameters', 'steps', 'output', 'read_only'],
};
const STARTER_CODE: Record<HandlerLanguage, string> = {
  typescript: 'export default async function run(input: Record<string, unknown>) {\n  return { input };\n}\n',
  python: 'def run(params: dict) -> dict:\n    return {"input": params}\n',
};

const isLanguage = (choice?: NewSkillKind): choice is HandlerLanguage => choice === 'typescript' || choice === 'python';

function kindOf({ choice = 'instructions' }: EditorDraft, original?: EditedVersion): Kind {
  return original?.definition.kind ?? (isLanguage(choice) ? 'code' : choice);
}

/** The fields that the form shows. No other is checked or sent, whatever was typed into it under another kind. */
export function shownFields(
  draft: EditorDraft,
  original?: EditedVersion,
): { main: EditorField[]; more: EditorField[] } {
  const kind = kindOf(draft, original);
  const main = [...WORDING, ...(MAIN_FIELDS[kind] ?? (['parameters', 'read_only'] as const))];
  // Instructions from a folder may have parameters, which must stay editable.
  const hidden = ['steps', 'output', ...(KINDS[kind].acts ? [] : ['read_only', ...(original ? [] : ['parameters'])])];
  if (kind !== 'code') hidden.push('network');
  if (kind !== 'mcp') hidden.push('mcp');
  return { main, more: ALL.filter((field) => !main.includes(field) && !hidden.includes(field)) };
}

/** The handler that the form shows. */
export function handlerOf(draft: EditorDraft, original?: EditedVersion): HandlerCode | null {
  const stored = original?.handler;
  const language = original && !stored ? undefined : (draft.choice ?? stored?.language);
  if (!isLanguage(language)) return null;
  return { language, code: draft[language] ?? (stored?.language === language ? stored.code : STARTER_CODE[language]) };
}

export function httpOf(draft: EditorDraft, definition: Definition | undefined): HttpDraft | null {
  if (!definition)
    return draft.choice === 'http' ? (draft.http ?? { method: 'GET', url: '', headers: '', body: '' }) : null;
  const { remote } = definition;
  if (typeof remote === 'string' || !remote || !('url' in remote)) return null;
  return (
    draft.http ?? {
      ...remote,
      headers: formatHeaders(remote.headers),
      forward_headers: remote.forward_headers?.join(', '),
      body: remote.body === null ? '' : JSON.stringify(remote.body, null, 2),
    }
  );
}

export function textOf(field: EditorField, definition: Definition | undefined): string {
  const value = field === 'version' ? null : definition?.[field];
  if (value === undefined || value === null || value === false) return '';
  if (CONTROLS[field] === 'yaml') return stringify(value, { lineWidth: 0 }).trimEnd();
  return Array.isArray(value) ? value.join('\n') : String(value);
}

function readValue(field: EditorField, text: string): unknown {
  if (CONTROLS[field] === 'flag') return text !== '';
  if (CONTROLS[field] === 'yaml') return parse(text);
  return CONTROLS[field] === 'list' ? linesOf(text) : text.trim();
}

function readBody(text: string): unknown {
  const document = parseDocument(text);
  if (document.errors[0]) throw document.errors[0];
  keepPlaceholders(document);
  return document.toJS();
}

interface DraftChanges {
  changes: Record<string, unknown>;
  handler?: HandlerCode;
  /** Why a field cannot be read, by its name. */
  faults: Map<string, string>;
}

/** Only edited fields are sent, so other values are not reformatted and another person's edits stay. */
export function changesOf(draft: EditorDraft, original?: EditedVersion): DraftChanges {
  const definition = original?.definition;
  const changes: DraftChanges['changes'] = {};
  const faults: DraftChanges['faults'] = new Map();
  function attempt(field: string, read: () => unknown): unknown {
    try {
      return JSON.parse(JSON.stringify(read()));
    } catch (error) {
      faults.set(field, (error as Error).message.split(/:?\n/)[0] ?? '');
    }
  }
  for (const field of Object.values(shownFields(draft, original)).flat()) {
    const text = draft[field];
    if (text !== undefined && text !== textOf(field, definition))
      changes[field] = attempt(field, () => readValue(field, text));
  }
  const http = httpOf(draft, definition);
  if (http && !(definition && isSameJson(http, httpOf({}, definition)))) {
    const body = http.method === 'GET' ? null : attempt('body', () => readBody(http.body));
    const forward_headers = http.forward_headers ? commaList(http.forward_headers) : undefined;
    changes.remote = { ...http, headers: parseHeaders(http.headers), body, forward_headers };
  }
  const handler = handlerOf(draft, original);
  return { changes, handler: handler && !isSameJson(handler, original?.handler) ? handler : undefined, faults };
}
