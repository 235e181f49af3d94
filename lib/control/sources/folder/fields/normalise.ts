import { isDeepStrictEqual } from 'node:util';
import { type Definition, definitionSchema, writes } from '@/lib/domain/skill/definition';
import { KINDS, kindsOf, SEVERAL_KINDS } from '@/lib/domain/skill/kinds';
import { withStepDependencies } from '@/lib/domain/skill/logic-checks';
import { remoteKind } from '@/lib/domain/skill/remote';
import { isReserved } from '@/lib/gateway/runtimes/process';
import { isObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { storable } from '@/lib/util/storable';
import type { SourceNode } from '../parsing/source-node';
import { isNoneWord } from '../parsing/spelling';
import { LoadError, type Position, quote, type Reporter } from '../problems';
import type { Field, FieldId, FieldMap } from './aliases';
import { EXTRA_KEYS, extraFrontmatterIn } from './extra-frontmatter';
import { readParameters, readReturns } from './signature';
import { readApprovalRule, readMcpListing, readRemote, readRules, readSteps } from './steps-and-rules';
import {
  asLabel,
  asList,
  asNames,
  asText,
  COMMAS,
  LINES,
  readConcurrency,
  readFlag,
  readMemory,
  readRetrySetting,
  readTimeout,
} from './values';

/** One skill's fields as they were written, before they are checked. */
export interface UncheckedSkill {
  /** Where the skill is defined. */
  place: Position;
  fields: FieldMap;
  /** The map to which a new field would be added. */
  home: SourceNode | null;
  /** The name to use when no field gives one. */
  defaultName: string;
  /** The file of code that runs. */
  handler: string | null;
  instructions: string;
}

type FieldReader = (field: Field, report: Reporter) => unknown;

const MAX_TEXT = 100_000;
const MAX_NAME = 128;
const MAX_VERSION = 64;
/** As in `query_order>=1.2`. A call always gets the version that is live. */
const VERSION_RANGE = /(?<=\S)\s*[@<>=~^]+\s*v?\d.*$/;

function readWord(field: string, value: unknown, place: Position, limit: number): string {
  const word = typeof value === 'object' ? '' : asText(value).normalize('NFC');
  if (word.length <= limit && !/^\.{0,2}$|\p{Cc}/u.test(word)) return word;
  const message = msg('definition.bad_word', { field, value: quote(value) });
  throw new LoadError(place, message, msg('remedy.give_one_line', { limit }));
}

export function readSecrets({ source }: Field): string[] {
  const names = asList(asNames(source.value).join(), /[,\s]/);
  for (const name of names) {
    if (isReserved(name))
      throw source.error(msg('definition.reserved_secret', { name }), msg('remedy.use_own_variable'));
    // The text is not repeated, as it may be the secret itself.
    if (!/^[A-Za-z_]\w*$/.test(name))
      throw source.error(msg('definition.bad_secrets'), msg('remedy.write_secret_names'));
  }
  return names;
}

/** Lint, indexing and diffs read the whole text on the server's main thread, so its length is limited. */
function limitLength<Value>({ key, source }: Field, value: Value): Value {
  if (String(value).length <= MAX_TEXT) return value;
  throw source.error(msg('definition.too_long', { key, limit: MAX_TEXT }), msg('remedy.move_to_instructions'));
}

const text: FieldReader = (field) => limitLength(field, asText(field.source.value));
const label: FieldReader = ({ source }) => (isNoneWord(asLabel(source.value)) ? undefined : asLabel(source.value));
const phrases: FieldReader = ({ key, source }) => {
  if (typeof source.value === 'string' && /^\[[^\]]*[,，][^\]]*\]\s*\S/.test(source.value))
    throw source.error(msg('definition.text_after_bracket', { key }), msg('remedy.move_into_brackets'));
  return limitLength({ key, source }, asList(source.value, COMMAS));
};
const flag: FieldReader = ({ key, source }) => readFlag(source, key);
const asGiven: FieldReader = ({ source }) => source.value;

export const READERS: Record<FieldId, FieldReader> = {
  name: ({ source }) => readWord('name', source.value, source.place, MAX_NAME),
  version: ({ source }) => readWord('version', source.value, source.place, MAX_VERSION),
  summary: text,
  description: text,
  tags: phrases,
  group: label,
  owner: label,
  enabled: flag,
  disabled: flag,
  triggers: phrases,
  non_triggers: phrases,
  humanized_params: asGiven,
  example: asGiven,
  parameters: ({ source }, report) => readParameters(source, report),
  returns: ({ key, source }, report) => readReturns(source, report, key === 'returns'),
  read_only: flag,
  idempotent: flag,
  side_effects: ({ source }) => asList(source.value, LINES).filter((effect) => !isNoneWord(effect)),
  preconditions: readRules,
  requires_approval: readApprovalRule,
  success_criteria: readRules,
  dependencies: ({ source }) => [
    ...new Set(asNames(source.value).map((name) => name.replace(VERSION_RANGE, '').normalize('NFC'))),
  ],
  undo: label,
  fallback: label,
  fallback_message: text,
  timeout_ms: readTimeout,
  memory_mb: readMemory,
  network: ({ key, source }) => readFlag(source, key) || undefined,
  secrets: readSecrets,
  max_concurrency: readConcurrency,
  steps: readSteps,
  output: asGiven,
  remote: readRemote,
  mcp: readMcpListing,
  internal: ({ key, source }) => readFlag(source, key) || undefined,
  retries: (field) => readRetrySetting('retries', field),
  retry_delay_ms: (field) => readRetrySetting('retry_delay_ms', field),
  extra_frontmatter: ({ source }) => {
    if (isObject(source.value) && Object.keys(source.value).every((key) => EXTRA_KEYS.includes(key)))
      return extraFrontmatterIn(source.value);
    throw source.error(msg('definition.bad_extra_frontmatter', { keys: EXTRA_KEYS }));
  },
};

/** A skill may use these names in a sense of its own, as a class's `max_retries` does. A bad value only gets a warning. */
const LENIENT: FieldId[] = ['internal', 'network', 'retries', 'retry_delay_ms'];

/** A reader may reorder the keys of a value that it has read before. An export keeps its order, so that it imports unchanged. */
function readField(name: FieldId, field: Field, report: Reporter): unknown {
  const read = READERS[name](field, report);
  const { value } = field.source;
  return field.isExported && isDeepStrictEqual(JSON.parse(JSON.stringify(read ?? null)), value) ? value : read;
}

/** The skill's name for messages, even when it cannot load. */
export function nameOf({ fields, defaultName }: Pick<UncheckedSkill, 'fields' | 'defaultName'>): string {
  return (asText(fields.name?.source.value) || defaultName).normalize('NFC');
}

/** Turns a draft from any format into a definition. If fields cannot be read, it reports them all and returns null. */
export function normalise(
  draft: UncheckedSkill,
  report: Reporter,
): { definition: Definition; enabled: boolean } | null {
  const { place } = draft;
  const { steps, output, remote, mcp, ...fields } = draft.fields;
  const [kind, rival] = kindsOf({
    handler: draft.handler,
    steps: steps?.source.value,
    remote: remote?.source.value,
  });
  if (rival)
    report.error((rival === 'flow' ? steps : remote)?.source.place ?? place, SEVERAL_KINDS, msg('remedy.remove_one'));
  if (remoteKind(remote?.source.value)) Object.assign(fields, { remote });
  // Other kinds of skill use this key in senses of their own.
  if (kind === 'mcp' && mcp) Object.assign(fields, { mcp });
  if (kind === 'flow') {
    // In other kinds of skill, `output` is another name for `returns`.
    if (fields.returns?.key === 'output') delete fields.returns;
    Object.assign(fields, { steps }, output && { output });
  }
  const values: Partial<Record<FieldId, unknown>> = {};
  for (const [name, field] of Object.entries(fields) as [FieldId, Field][]) {
    try {
      values[name] = readField(name, field, report);
    } catch (error) {
      // Published instructions use keys such as `inputs` and `timeout` in senses of their own, and run no code.
      const isForeign = !KINDS[kind].acts && field.key !== name;
      report.caught(error, field.source.place.file, isForeign || LENIENT.includes(name) ? 'warning' : 'error');
    }
  }
  if (!fields.name) values.name = readWord('name', draft.defaultName, place, MAX_NAME);
  if (!values.description) report.error(place, msg('definition.no_description'), msg('remedy.add_description'));
  if (report.failed) return null;

  const definition = withStepDependencies(
    definitionSchema.parse(storable({ ...values, kind, instructions: draft.instructions })),
  );
  definition.read_only = !writes(definition);
  return { definition, enabled: values.enabled !== false && values.disabled !== true };
}
