import { isObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { EXPORT_KEY, type SourceNode, sourceOf } from '../parsing/source-node';
import { closestWord, foldKey } from '../parsing/spelling';
import { didYouMean, quote, type Reporter } from '../problems';
import { EXTRA_KEYS, extraFrontmatterIn, isShortened } from './extra-frontmatter';

/** Each field, with the names that other formats give it. */
const ALIASES = {
  name: [],
  version: [],
  summary: ['short_description'],
  description: [],
  tags: ['keywords'],
  group: ['category'],
  owner: ['author'],
  enabled: [],
  disabled: [],
  triggers: ['trigger', 'trigger_phrases', 'trigger_words', 'trigger_keywords'],
  non_triggers: ['non_trigger', 'anti_triggers', 'negative_triggers'],
  humanized_params: [],
  example: ['examples'],
  parameters: ['input_schema', 'params', 'parameters_schema', 'args_schema', 'inputs', 'input', 'arguments'],
  returns: ['output_schema', 'outputs', 'output'],
  read_only: [],
  idempotent: [],
  side_effects: [],
  preconditions: [],
  requires_approval: ['require_approval', 'needs_approval', 'approval_required'],
  success_criteria: [],
  dependencies: ['depends_on'],
  undo: [],
  fallback: ['fallback_skill'],
  fallback_message: [],
  timeout_ms: ['timeout', 'timeout_seconds', 'timeout_sec', 'timeout_s'],
  memory_mb: [],
  network: [],
  secrets: [],
  max_concurrency: [],
  steps: [],
  output: [],
  remote: [],
  mcp: [],
  internal: ['disable-model-invocation'],
  retries: ['max_retries', 'retry_count'],
  retry_delay_ms: [],
  extra_frontmatter: [],
} satisfies Record<string, string[]>;

export type FieldId = keyof typeof ALIASES;

export interface Field {
  /** The field's own name or one of its aliases, whichever was used. */
  key: string;
  source: SourceNode;
  /** An export wrote it. */
  isExported?: boolean;
}

export type FieldMap = Partial<Record<FieldId, Field>>;

const SPELLINGS = Object.entries(ALIASES).flatMap(([name, aliases]) =>
  [name, ...aliases].map((key) => ({ name: name as FieldId, key, plain: foldKey(key) })),
);
export const KNOWN_KEYS = new Set(SPELLINGS.map(({ plain }) => plain));
export const CATALOGUE_FIELDS: FieldId[] = ['summary', 'tags', 'group', 'owner', 'triggers', 'non_triggers'];
/** The Agent Skills specification keeps what it has no field for under `metadata`. */
const IN_METADATA: FieldId[] = ['version', ...CATALOGUE_FIELDS];

/** The keys that are kept for an export, and those that only say what kind of file it is. */
const FOR_OTHER_TOOLS = new Set([...EXTRA_KEYS, EXPORT_KEY, '$schema', 'type'].map(foldKey));

export const isFieldKey = (key: string) => KNOWN_KEYS.has(foldKey(key));

function ownFields(source: SourceNode): FieldMap {
  const given = new Map(source.entries().map(([key, inner]) => [foldKey(key), inner]));
  const fields: FieldMap = {};
  for (const { name, key, plain } of SPELLINGS) {
    const inner = given.get(plain);
    if (inner && inner.value !== null && inner.value !== '') fields[name] ??= { key, source: inner };
  }
  return fields;
}

export function pickFields(fields: FieldMap, names: FieldId[]): FieldMap {
  return Object.fromEntries(Object.entries(fields).filter(([name]) => names.includes(name as FieldId)));
}

function suggestField(key: string, fields: FieldMap): string | undefined {
  const meant = isFieldKey(key) ? undefined : closestWord(foldKey(key), KNOWN_KEYS);
  return SPELLINGS.find(({ name, plain }) => plain === meant && !fields[name])?.key;
}

/** The fields that one file, class or manifest entry sets. An unknown key that looks like a typo gets a warning. */
export function fieldsOf(source: SourceNode, report: Reporter): FieldMap {
  const metadata = source.at('metadata');
  const fields = {
    ...(isObject(metadata.value) && pickFields(ownFields(metadata), IN_METADATA)),
    ...ownFields(source),
  };
  // An exported skill has an alias as its `name`, where the specification would refuse the real one.
  const realName = metadata.at('skillops-name');
  if (realName.value) fields.name = { key: 'name', source: realName };
  // It also has a shortened description. If someone has rewritten that since, the new text counts.
  const whole = metadata.at('skillops-description');
  if (isShortened(fields.description?.source.value, whole.value))
    fields.description = { key: 'description', source: whole };
  for (const [key, inner] of source.entries()) {
    const meant = suggestField(key, fields);
    if (meant)
      report.warn(inner.place, msg('definition.ineffective_key', { key: quote(key) }), didYouMean(quote(meant)));
  }
  return fields;
}

/** Like `fieldsOf`, but warns of every unknown key, because the author may rely on one such as `budget`. */
export function definitionFields(source: SourceNode, report: Reporter): FieldMap {
  const fields = fieldsOf(source, report);
  if (source.at(EXPORT_KEY).value) for (const field of Object.values(fields)) field.isExported = true;
  const extra = extraFrontmatterIn(source.value);
  if (extra) fields.extra_frontmatter ??= { key: 'extra_frontmatter', source: sourceOf(extra, source.place) };
  const unknown = source
    .entries()
    .filter(([key]) => !isFieldKey(key) && !FOR_OTHER_TOOLS.has(foldKey(key)) && !suggestField(key, fields));
  const [first] = unknown;
  if (first)
    report.warn(
      first[1].place,
      msg('definition.unknown_keys', { keys: unknown.slice(0, 10).map(([key]) => quote(key)) }),
      msg('remedy.move_to_metadata'),
    );
  return fields;
}
