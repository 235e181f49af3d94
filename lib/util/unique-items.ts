// Ajv's own `uniqueItems` compares each pair of objects, which takes seconds for some thousands of them.
import { _, type Ajv2020, type CodeKeywordDefinition } from 'ajv/dist/2020.js';
import { isObject } from './json';

/** Equal for two values that JSON Schema counts as equal. */
function identityOf(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(identityOf)}]`;
  if (!isObject(value)) return typeof value === 'string' ? JSON.stringify(value) : String(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${identityOf(value[key])}`)}}`;
}

/** The places of the first two items that are equal. */
function findRepeat(items: unknown[]): [number, number] | undefined {
  const seen = new Map<string, number>();
  for (const [at, item] of items.entries()) {
    const identity = identityOf(item);
    const first = seen.get(identity);
    if (first !== undefined) return [first, at];
    seen.set(identity, at);
  }
  return undefined;
}

export function makeUniqueItemsLinear(ajv: Ajv2020): void {
  (ajv.getKeyword('uniqueItems') as CodeKeywordDefinition).code = (keyword) => {
    const { gen, schema, data } = keyword;
    if (!schema) return;
    const repeat = gen.const('repeat', _`${gen.scopeValue('func', { ref: findRepeat })}(${data})`);
    keyword.setParams({ j: _`${repeat}[0]`, i: _`${repeat}[1]` });
    keyword.fail(repeat);
  };
}
