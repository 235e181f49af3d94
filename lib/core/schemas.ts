import { Ajv2020, type ValidateFunction } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import type { JsonObject } from './json';

function createAjv(useDefaults: boolean): Ajv2020 {
  const ajv = new Ajv2020({
    allErrors: true,
    verbose: true,
    useDefaults,
    // Real schemas carry keywords and formats of their own, and two versions of a skill share an `$id`.
    strict: false,
    addUsedSchema: false,
    logger: false,
    ownProperties: true,
  });
  addFormats(ajv);
  return ajv;
}

const forInput = createAjv(true);
const forResult = createAjv(false);

/** Compiles a skill's schema, or throws to say why it is not one. An `input` validator fills defaults in, in place. */
export function compileSchema(schema: JsonObject, use: 'input' | 'result'): ValidateFunction {
  const ajv = use === 'input' ? forInput : forResult;
  try {
    return ajv.compile(schema);
  } finally {
    // Ajv would keep every schema of every scan for good.
    ajv.removeSchema(schema);
  }
}
