import type { Limits } from '../protocol';

/** Writes a value as JSON, with a warning for each change that loses something. Paths begin with `name`. */
export function encode(root: unknown, name: string, limits: Limits): { json: string; warnings: string[] } {
  const warnings: string[] = [];
  const keys: (string | number)[] = [];
  const parents: object[] = [];
  const path = () => name + keys.map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`)).join('');

  function changed(how: string, json: string): string {
    if (warnings.length < limits.warnings) warnings.push(`${path()} ${how}.`);
    return json;
  }

  function refuse(type: string): never {
    throw new Error(`${path()} is of type ${type}, which JSON cannot hold.`);
  }

  function write(value: unknown): string {
    if (value === null || value === undefined) return 'null';
    switch (typeof value) {
      case 'string':
      case 'boolean':
        return JSON.stringify(value);
      case 'number':
        return Number.isFinite(value) ? String(value) : changed(`was ${value} and became null`, 'null');
      case 'bigint':
        if (Number.isSafeInteger(Number(value))) return String(value);
        return changed('is too large for a JSON number and became text', `"${value}"`);
      case 'object': {
        if (parents.includes(value)) throw new Error(`${path()} contains itself, which JSON cannot hold.`);
        if (parents.length >= limits.result_depth)
          throw new Error(`${name} is nested more than ${limits.result_depth} levels deep.`);
        parents.push(value);
        const json = writeObject(value);
        parents.pop();
        return json;
      }
      default:
        return refuse(typeof value);
    }
  }

  function writeAt(key: string | number, value: unknown): string {
    keys.push(key);
    const json = write(value);
    keys.pop();
    return json;
  }

  function writeObject(value: object): string {
    if (Array.isArray(value) || value instanceof Set)
      return `[${Array.from(value, (item, index) => writeAt(index, item)).join()}]`;
    if (value instanceof Date && Number.isNaN(value.getTime()))
      return changed('was an invalid Date and became null', 'null');
    // Date, URL and decimal types say how they are written. A Buffer does too, but as a list that nobody wants.
    if ('toJSON' in value && typeof value.toJSON === 'function' && !Buffer.isBuffer(value))
      return write(value.toJSON());
    const prototype = Object.getPrototypeOf(value);
    if (prototype !== Object.prototype && prototype !== null) return refuse(value.constructor?.name || 'object');
    const fields = Object.entries(value).filter(([, item]) => item !== undefined);
    return `{${fields.map(([key, item]) => `${JSON.stringify(key)}:${writeAt(key, item)}`).join()}}`;
  }

  const json = write(root);
  if (Buffer.byteLength(json) > limits.result_bytes)
    throw new Error(`${name} is larger than ${limits.result_bytes / 2 ** 20} MB of JSON.`);
  return { json, warnings };
}
