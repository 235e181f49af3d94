import type { ErrorObject } from 'ajv';
import { copyJson, isObject, type JsonObject } from '@/lib/util/json';
import { childPointer, pointerKeys, pointerToPath } from '@/lib/util/json-pointer';
import type { Validate } from '@/lib/util/json-schema';
import { parseJson } from '@/lib/util/parse-json';

// Each round can open one more level of JSON inside a string, or take back a repair.
const MAX_ROUNDS = 8;

interface Repaired {
  /** With defaults applied, when there are no errors. */
  input: JsonObject;
  errors: ErrorObject[];
  warnings: string[];
}

interface Repair {
  place: ValueLocation;
  original: unknown;
  note: string;
}

interface ValueLocation {
  parent: JsonObject;
  key: string;
}

/** Where a pointer leads in the caller's own input; nowhere if only a default put something there. */
function locate(input: JsonObject, pointer: string): ValueLocation | undefined {
  let place: ValueLocation = { parent: { input }, key: 'input' };
  for (const key of pointerKeys(pointer)) {
    const parent = place.parent[place.key];
    if (typeof parent !== 'object' || parent === null || !Object.hasOwn(parent, key)) return undefined;
    place = { parent: parent as JsonObject, key };
  }
  return place;
}

function typesWanted(error: ErrorObject): unknown[] {
  if (error.keyword === 'type') return [error.params.type].flat();
  if (error.keyword === 'enum') return error.params.allowedValues.map((value: unknown) => typeof value);
  return error.keyword === 'const' ? [typeof error.params.allowedValue] : [];
}

/** Parses text into a value of a wanted type, unless that would lose digits. */
function convert(text: string, wanted: unknown[]): unknown {
  if (wanted.includes('string')) return undefined;
  if (/^(true|false)$/i.test(text)) return wanted.includes('boolean') ? text.toLowerCase() === 'true' : undefined;
  let value: unknown;
  try {
    value = parseJson(text);
  } catch {
    return undefined;
  }
  if (Array.isArray(value)) return wanted.includes('array') ? value : undefined;
  if (isObject(value)) return wanted.includes('object') ? value : undefined;
  if (typeof value !== 'number') return undefined;
  const keepsEveryDigit = String(value) === text.trim().replace(/(\.\d*[1-9])0+$|\.0+$/, '$1');
  const fits = wanted.includes('number') || (wanted.includes('integer') && Number.isInteger(value));
  return keepsEveryDigit && fits ? value : undefined;
}

function repairValue(place: ValueLocation, error: ErrorObject): Repair | undefined {
  const { parent, key } = place;
  const original = parent[key];
  if ((original === null || original === '') && !Array.isArray(parent)) {
    delete parent[key];
    return { place, original, note: `was ${JSON.stringify(original)}, and was treated as left out` };
  }
  const converted = typeof original === 'string' ? convert(original, typesWanted(error)) : undefined;
  if (converted === undefined) return undefined;
  parent[key] = converted;
  const type = Array.isArray(converted) ? 'array' : typeof converted;
  return { place, original, note: `arrived as text, and was read as ${type}` };
}

/** The pointer whose repair caused this error: a required field was removed, or text was converted that a union accepts. */
function wronglyRepaired(error: ErrorObject): string | undefined {
  if (error.keyword === 'required') return childPointer(error.instancePath, error.params.missingProperty);
  return error.keyword === 'type' && typesWanted(error).includes('string') ? error.instancePath : undefined;
}

export interface InputRules {
  /** It fills defaults in, in place. */
  validate: Validate;
  required: unknown[];
  hasDefaults: boolean;
  /** Replaces aliases with the skill's own names, in place. It is absent if the skill has no alias. */
  restoreNames?: (input: JsonObject) => void;
}

/**
 * Validates a model's arguments, and repairs common mistakes. Only a value that the schema rejects is repaired, so a
 * valid value never changes.
 */
export function repairArguments(given: JsonObject, rules: InputRules): Repaired {
  const { validate, required, hasDefaults, restoreNames } = rules;
  let input = restoreNames ? copyJson(given) : given;
  const repairs = new Map<string, Repair>();
  const settled = new Set<string>();
  // A default must not replace a null in a required parameter.
  const isRequiredNull = (pointer: string, { parent, key }: ValueLocation): boolean =>
    parent[key] === null && pointer.lastIndexOf('/') === 0 && required.includes(key);

  for (let round = 1; ; round++) {
    // In every round, because a repair may have read an object out of text.
    restoreNames?.(input);
    const filled = hasDefaults ? copyJson(input) : input;
    const errors = validate(filled).filter((error) => locate(input, error.instancePath));
    const result = (): Repaired => ({
      input: errors.length ? input : filled,
      errors,
      warnings: [...repairs].map(([pointer, { note }]) => `${pointerToPath(pointer)} ${note}.`),
    });
    if (!errors.length || round === MAX_ROUNDS) return result();
    if (round === 1) input = copyJson(input);

    const touched = new Set<string>();
    for (const pointer of errors.flatMap((error) => wronglyRepaired(error) ?? [])) {
      const repair = repairs.get(pointer);
      if (!repair) continue;
      repair.place.parent[repair.place.key] = repair.original;
      repairs.delete(pointer);
      settled.add(pointer);
      touched.add(pointer);
    }
    for (const error of errors) {
      const pointer = error.instancePath;
      const place = settled.has(pointer) || repairs.has(pointer) ? undefined : locate(input, pointer);
      const repair = place && !isRequiredNull(pointer, place) && repairValue(place, error);
      if (!repair) continue;
      repairs.set(pointer, repair);
      touched.add(pointer);
    }
    if (!touched.size) return result();
  }
}
