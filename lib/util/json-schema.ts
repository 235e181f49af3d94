import { Ajv2020, type ErrorObject } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import type { JsonObject } from './json';
import { sizeUpTo } from './large-json';
import { FormatTest, patternOf, type UserPattern } from './patterns/pattern';
import { CheckStopped, withTimeLimit } from './time-limit';
import { makeUniqueItemsLinear } from './unique-items';

const MAX_SCHEMA_CHARS = 200_000;
const MAX_ERRORS = 1000;
/** References can multiply, so with one even a small value can be slow to check. */
const REFERS = /"\$(ref|dynamicRef|recursiveRef)":/;
/** These check each member of a value, so the work grows with the schema's length times the value's. */
const LOOPS = /"(items|contains|patternProperties|propertyNames|uniqueItems)":|"(additional|unevaluated)\w+":\{/;
/** Up to this product of the two lengths, a check takes milliseconds at worst. */
const QUICK_WORK = 5_000_000;

/** The patterns of the schema that is being compiled. */
let patternsMet: UserPattern[] = [];

function regExp(source: string): UserPattern {
  const pattern = patternOf(source, 'u');
  patternsMet.push(pattern);
  return pattern;
}

function addBoundedFormats(ajv: Ajv2020): void {
  addFormats(ajv);
  for (const [name, format] of Object.entries(ajv.formats)) {
    const { type = 'string', compare } = Object(format);
    if (format === true || type !== 'string') continue;
    const bounded = new FormatTest(name, format);
    ajv.addFormat(name, { validate: (text: string) => bounded.test(text), compare });
  }
}

function createAjv(useDefaults: boolean): Ajv2020 {
  const ajv = new Ajv2020({
    allErrors: true,
    verbose: true,
    useDefaults,
    // Real schemas carry keywords and formats of their own, and two schemas may share an `$id`.
    strict: false,
    addUsedSchema: false,
    logger: false,
    ownProperties: true,
    // Ajv reads `code` only to write a validator out as source, which we never do.
    code: { regExp: Object.assign(regExp, { code: 'patternOf' }) },
  });
  addBoundedFormats(ajv);
  makeUniqueItemsLinear(ajv);
  return ajv;
}

const forInput = createAjv(true);
const forResult = createAjv(false);

/** Returns no errors for a valid value. */
export type Validate = (value: unknown) => ErrorObject[];

/** Throws if the schema is invalid. An `input` validator writes defaults into the value. */
export function compileSchema(schema: JsonObject, use: 'input' | 'result'): Validate {
  const text = JSON.stringify(schema);
  if (text.length > MAX_SCHEMA_CHARS) throw new Error(`it is longer than ${MAX_SCHEMA_CHARS} characters`);
  patternsMet = [];
  const validate = compile(schema, use === 'input' ? forInput : forResult);
  const unprepared = patternsMet;
  const errorsOf: Validate = (value) =>
    validate(value) ? [] : (validate.errors?.splice(0).slice(0, MAX_ERRORS) ?? []);
  const [refers, loops, quickSize] = [REFERS.test(text), LOOPS.test(text), QUICK_WORK / text.length];
  const mayBeSlow = (value: unknown): boolean => refers || (loops && sizeUpTo(value, quickSize) > quickSize);
  return (value) => {
    while (unprepared.length) unprepared.pop()?.prepare();
    try {
      return mayBeSlow(value) ? withTimeLimit(() => errorsOf(value)) : errorsOf(value);
    } catch (error) {
      if (!(error instanceof CheckStopped || error instanceof RangeError)) throw error;
      const message = `cannot be checked against its schema: ${error.message}`;
      return [{ keyword: 'bound', instancePath: '', schemaPath: '#', params: {}, message }];
    }
  };
}

function compile(schema: JsonObject, ajv: Ajv2020) {
  try {
    return ajv.compile(schema);
  } finally {
    // Ajv would keep every compiled schema forever.
    ajv.removeSchema(schema);
  }
}
