import type { ErrorCode } from '@/lib/domain/call/schema';
import type { FinishedSpan } from '@/lib/domain/call/span';
import type { Definition } from '@/lib/domain/skill/definition';
import { withOwnNames } from '@/lib/domain/skill/parameter-aliases';
import { parametersOf, propertiesOf } from '@/lib/domain/skill/parameters';
import { marksSensitive } from '@/lib/domain/skill/sensitive';
import type { Catalogue } from '@/lib/gateway';
import { getOrCreate } from '@/lib/util/collections';
import { isObject, type JsonObject } from '@/lib/util/json';
import { FAILED_ELSEWHERE, UNREGISTERED } from '../executions';
import { maskBySchema } from '../sensitive';
import type { ToolCallItem } from './items';
import { servedSkillOf } from './senders';

const ALL_SENSITIVE = { sensitive: true };

/** No schema has checked this value, so whatever the schema does not describe may be sensitive. */
function mask(value: unknown, schema: JsonObject | null | undefined, found: Set<string>): unknown {
  if (!marksSensitive(schema)) return value;
  return maskBySchema(value, typeof value === 'object' ? schema : ALL_SENSITIVE, false, found);
}

function inputOf(given: unknown, definition: Definition, found: Set<string>): unknown {
  const parameters = parametersOf(definition);
  const [only, ...others] = Object.keys(propertiesOf(parameters));
  // OpenInference gives a LangChain tool's one argument without its name.
  const isBare = given !== undefined && given !== null && !isObject(given) && only !== undefined && !others.length;
  const input = withOwnNames(definition.parameters, isBare ? { [only]: given } : given);
  if (!marksSensitive(definition.parameters)) return input;
  // Traceloop gives positional arguments without their names.
  if (isObject(input) && Array.isArray(input.args)) maskBySchema(input.args, ALL_SENSITIVE, false, found);
  return mask(input, parameters, found);
}

/** The span that the log keeps of a tool call. Its sensitive values are masked, and added to `found`. */
export function toolSpanOf(id: string, item: ToolCallItem, catalogue: Catalogue, found: Set<string>): FinishedSpan {
  const own = catalogue.skills.get(catalogue.resolveAlias(item.name));
  // A name with a prefix is logged as it is, but it may be that skill, so it is masked as that skill.
  const definition =
    (own ?? catalogue.skills.get(servedSkillOf(catalogue, item.name) ?? ''))?.shown.definition ?? UNREGISTERED;
  const data = mask(item.output, definition.returns, found);
  const error = item.error && {
    code: (item.error.code ?? 'EXECUTION_FAILED') as ErrorCode,
    message: item.error.message || FAILED_ELSEWHERE,
    retryable: false,
    hint: null,
  };
  return {
    id,
    parentId: null,
    kind: 'call',
    skill: own?.name ?? item.name,
    // The payloads are masked already, and the log needs only the skill's secrets.
    definition: withoutSchemas(definition),
    startedAt: new Date(item.start),
    latencyMs: Math.round((item.end - item.start) * 1000) / 1000,
    input: inputOf(item.input, definition, found),
    outcome: error ? { ok: false, error, data } : { ok: true, data },
  };
}

const plain = new WeakMap<Definition, Definition>();
const withoutSchemas = (definition: Definition): Definition =>
  getOrCreate(plain, definition, () => ({ ...definition, parameters: {}, returns: null }));
