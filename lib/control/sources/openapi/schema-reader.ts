// Reads one level of a schema at a time, so that cycles and references that fan out cost no more than the document's size.

import { propertiesOf, requiredOf } from '@/lib/domain/skill/parameters';
import { getOrCreate, mapValues } from '@/lib/util/collections';
import type { JsonObject } from '@/lib/util/json';
import { listOf, objectOf, targetOf } from './document';
import { childKeywords, typesOf, valueKeywords, withoutUndefined } from './keywords';

/** Both must hold. Where they have the same plain keyword, the first is kept. */
function merge(first: JsonObject, second: JsonObject): JsonObject {
  if (!Object.keys(first).length) return second;
  const both = (one: unknown, other: unknown): unknown =>
    one && other && one !== other ? { allOf: [one, other] } : (one ?? other);
  const [ours, theirs] = [propertiesOf(first), propertiesOf(second)];
  const own = (properties: JsonObject, name: string) =>
    Object.hasOwn(properties, name) ? properties[name] : undefined;
  const properties = mapValues({ ...ours, ...theirs }, (_, name) => both(own(ours, name), own(theirs, name)));
  const required = [...new Set([...requiredOf(first), ...requiredOf(second)])];
  const shared = listOf(first.enum).filter((value) => listOf(second.enum).includes(value));
  return withoutUndefined({
    ...second,
    ...first,
    ...(shared.length > 0 && { enum: shared }),
    properties: Object.keys(properties).length ? properties : undefined,
    required: required.length ? required : undefined,
    items: both(first.items, second.items),
    // Looser than two choices, but it keeps the fields of both.
    anyOf: first.anyOf && second.anyOf ? [first.anyOf, second.anyOf].flat() : (first.anyOf ?? second.anyOf),
  });
}

export class SchemaReader {
  private readonly merged = new WeakMap<JsonObject, JsonObject>();
  private readonly forRequests = new WeakMap<JsonObject, JsonObject>();
  private readonly names = new WeakMap<JsonObject, string>();

  constructor(private readonly root: JsonObject) {}

  /**
   * A schema for requests, with no `$ref`, `allOf` or read-only property at its top. The schemas inside it are not read
   * yet. Two references to one schema give the same object.
   */
  read(given: unknown): JsonObject {
    const whole = this.mergeParts(given);
    return getOrCreate(this.forRequests, whole, () => {
      const { readOnly, properties, required, ...schema } = whole;
      const entries = Object.entries(objectOf(properties));
      const hidden = new Set(entries.filter(([, one]) => this.mergeParts(one).readOnly).map(([name]) => name));
      const needed = listOf(required).filter((name) => !hidden.has(String(name)));
      if (properties) schema.properties = Object.fromEntries(entries.filter(([name]) => !hidden.has(name)));
      if (needed.length) schema.required = needed;
      // A list's choices are those of its items.
      if (typesOf(schema).includes('array') && !listOf(schema.enum).some(Array.isArray)) delete schema.enum;
      this.names.set(schema, this.names.get(whole) ?? 'schema');
      return schema;
    });
  }

  /** What the document calls a schema that `read` gave. */
  nameOf(schema: JsonObject): string {
    return this.names.get(schema) ?? 'schema';
  }

  /** A parent often lists its children as choices. A child that kept that list would be checked against itself for ever. */
  private inherited(part: unknown, child: JsonObject): JsonObject {
    const parent = this.mergeParts(part);
    const isChild = ({ $ref, allOf }: JsonObject): boolean =>
      typeof $ref === 'string' ? targetOf(this.root, $ref) === child : listOf(allOf).map(objectOf).some(isChild);
    return listOf(parent.anyOf).map(objectOf).some(isChild)
      ? withoutUndefined({ ...parent, anyOf: undefined })
      : parent;
  }

  private mergeParts(given: unknown): JsonObject {
    const node = objectOf(given);
    const known = this.merged.get(node);
    if (known) return known;
    // A part that leads back to this schema adds nothing.
    this.merged.set(node, {});
    try {
      const parts = [{ ...valueKeywords(node), ...childKeywords(node) }];
      if (typeof node.$ref === 'string') {
        const target = this.mergeParts(targetOf(this.root, node.$ref));
        if (!this.names.has(target)) this.names.set(target, node.$ref.split('/').at(-1) ?? '');
        parts.push(target);
      }
      const whole = [...parts, ...listOf(node.allOf).map((part) => this.inherited(part, node))].reduce(merge);
      this.merged.set(node, whole);
      return whole;
    } catch (error) {
      this.merged.delete(node);
      throw error;
    }
  }
}
