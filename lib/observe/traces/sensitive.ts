import { MASK } from '@/lib/domain/call/mask';
import { propertiesOf } from '@/lib/domain/skill/parameters';
import { applicableSchemas } from '@/lib/domain/skill/subschemas';
import { isObject, type JsonObject } from '@/lib/util/json';
import { patternOf } from '@/lib/util/patterns/pattern';

/** Masking cannot wait for a costly pattern. If its answer is not known, it masks whatever either answer would. */
function forProperty(schema: JsonObject, key: string, valid: boolean): unknown[] {
  const unknown: unknown[] = [];
  const patterns = Object.entries(schema.patternProperties ?? {}).filter(([pattern, child]) => {
    const matches = patternOf(pattern, 'u').testIfQuick(key);
    if (matches === undefined) unknown.push(valid ? child : { sensitive: true });
    return matches;
  });
  const named = Object.hasOwn(propertiesOf(schema), key) ? [propertiesOf(schema)[key]] : [];
  const matching = [...named, ...patterns.map(([, child]) => child)];
  return unknown.concat(matching.length ? matching : [schema.additionalProperties]);
}

function collectLeaves(value: unknown, into: Set<string>): void {
  if (typeof value === 'object' && value !== null) for (const child of Object.values(value)) collectLeaves(child, into);
  else if (typeof value !== 'boolean' && value !== null && value !== '') into.add(String(value));
}

/**
 * Copies a value, masks each part that its schema marks `sensitive`, and adds the masked values to `found`. An invalid
 * value may hold sensitive data anywhere, so if `valid` is false, parts that the schema does not describe are masked
 * too.
 */
export function maskBySchema(value: unknown, root: JsonObject, valid: boolean, found: Set<string>): unknown {
  function visit(node: unknown, candidates: unknown[]): unknown {
    if (node === null || node === undefined) return node;
    const schemas = applicableSchemas(candidates, root);
    if (schemas.some((schema) => schema.sensitive === true)) {
      collectLeaves(node, found);
      return MASK;
    }
    if (!schemas.length) return valid ? node : MASK;
    if (Array.isArray(node))
      return node.map((item, index) => {
        const forItem = schemas.map(({ prefixItems, items }) => (prefixItems as unknown[])?.[index] ?? items);
        return visit(item, forItem);
      });
    if (isObject(node)) {
      const forKey = (key: string) => schemas.flatMap((schema) => forProperty(schema, key, valid));
      return Object.fromEntries(Object.entries(node).map(([key, child]) => [key, visit(child, forKey(key))]));
    }
    return !valid && schemas.some((schema) => schema.properties || schema.items) ? MASK : node;
  }
  return visit(value, [root]);
}
