import { isObject } from '@/lib/util/json';
import { isLinearPattern } from '@/lib/util/patterns/pattern';
import type { Definition } from './definition';
import { patternsIn } from './expressions';
import { allSchemas } from './subschemas';

const SCHEMA_FIELDS = ['parameters', 'returns'] as const;
const EXPRESSION_FIELDS = ['preconditions', 'success_criteria', 'requires_approval', 'steps', 'output'] as const;

function patternsOfSchema(root: unknown): string[] {
  return (isObject(root) ? allSchemas(root) : [])
    .flatMap(({ pattern, patternProperties }) => [pattern, ...Object.keys(Object(patternProperties))])
    .filter((pattern) => typeof pattern === 'string');
}

function patternsOfExpressions(template: unknown): string[] {
  try {
    return patternsIn(template);
  } catch {
    // An expression that cannot be parsed is reported where the skill is read.
    return [];
  }
}

/** The patterns of a skill that cannot be matched in linear time. */
export function* slowPatterns(definition: Definition): Generator<[field: string, pattern: string]> {
  for (const field of SCHEMA_FIELDS)
    for (const pattern of new Set(patternsOfSchema(definition[field])))
      if (!isLinearPattern(pattern, 'u')) yield [field, pattern];
  for (const field of EXPRESSION_FIELDS)
    for (const pattern of new Set(patternsOfExpressions(definition[field])))
      if (!isLinearPattern(pattern, '')) yield [field, pattern];
}
