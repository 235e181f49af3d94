import type { Definition } from '@/lib/domain/skill/definition';
import { ownNamesOf, renameKeys } from '@/lib/domain/skill/parameter-aliases';
import { parametersOf, requiredOf } from '@/lib/domain/skill/parameters';
import { getOrCreate } from '@/lib/util/collections';
import { messageOf } from '@/lib/util/errors';
import { isObject, type JsonObject } from '@/lib/util/json';
import { compileSchema, type Validate } from '@/lib/util/json-schema';
import { roundArguments } from '@/lib/util/long-integers';
import { parseJson } from '@/lib/util/parse-json';
import { describeErrors, inexactNumbers, type ValidationFault } from './describe-errors';
import { type InputRules, repairArguments } from './repair';
import { spellingOf } from './spelling';

interface Validators {
  input: InputRules;
  result: Validate | null;
}

const compiled = new WeakMap<Definition, Validators>();

function compile(definition: Definition): Validators {
  const { parameters, returns } = definition;
  const ownNames = ownNamesOf(parameters);
  return {
    input: {
      validate: compileSchema(parametersOf(definition), 'input'),
      required: requiredOf(parameters),
      hasDefaults: JSON.stringify(parameters).includes('"default":'),
      restoreNames: ownNames.size ? (input) => renameKeys(input, parameters, parameters, ownNames) : undefined,
    },
    result: returns && compileSchema(returns, 'result'),
  };
}

const validatorsOf = (definition: Definition): Validators =>
  compiled.get(definition) ?? getOrCreate(compiled, definition, () => compile(definition));

type CheckedInput =
  { valid: true; input: JsonObject; warnings: string[] } | { valid: false; input: unknown; faults: ValidationFault[] };

function notAnObject(input: unknown, why: string): CheckedInput {
  const advice = 'Send the whole input again as one JSON object.';
  return { valid: false, input, faults: [{ path: '', message: `The input ${why}.`, advice }] };
}

/** An MCP server gets every digit. A rule would see a rounded number, so a skill with rules takes no long integer. */
function takesLongIntegers(definition: Definition, input: JsonObject): boolean {
  if (definition.kind !== 'mcp' || definition.requires_approval || definition.preconditions.length) return false;
  const rounded = roundArguments(structuredClone(input));
  return !inexactNumbers(rounded).length && !validatorsOf(definition).input.validate(rounded).length;
}

export function checkInput(definition: Definition, given: unknown): CheckedInput {
  let input = given;
  try {
    while (typeof input === 'string') input = input.trim() ? parseJson(input) : null;
  } catch (error) {
    // The parser's own message can quote the text.
    const why = messageOf(error).includes('nested deeper') ? messageOf(error) : 'it may have been cut off';
    return notAnObject(given, `is text that is not valid JSON: ${why}`);
  }
  input ??= {};
  if (!isObject(input))
    return notAnObject(given, `must be an object, not ${Array.isArray(input) ? 'array' : typeof input}`);

  const repaired = repairArguments(input, validatorsOf(definition).input);
  const inexact = inexactNumbers(repaired.input);
  if (inexact.length && takesLongIntegers(definition, repaired.input))
    return { valid: true, input: repaired.input, warnings: repaired.warnings };
  if (inexact.length || repaired.errors.length) {
    const others = describeErrors(repaired.errors, 'The input', spellingOf(definition.parameters, input)).filter(
      ({ path }) => !inexact.some((fault) => fault.path === path),
    );
    return { valid: false, input: repaired.input, faults: [...inexact, ...others] };
  }
  const unwrapped =
    typeof given === 'string' && given.trim() ? ['The input arrived as text, and was read as JSON.'] : [];
  return { valid: true, input: repaired.input, warnings: [...unwrapped, ...repaired.warnings] };
}

export function resultSchemaFaults(definition: Definition, data: unknown): ValidationFault[] {
  return describeErrors(validatorsOf(definition).result?.(data) ?? [], 'The result');
}
