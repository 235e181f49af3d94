// Turns a skill's schema into one that a provider accepts. It may allow more than the skill does, because every call is
// still checked against the skill's own schema.

import { isDeepStrictEqual } from 'node:util';
import { getOrCreate, mapValues } from '@/lib/util/collections';
import { isObject, type JsonObject } from '@/lib/util/json';
import { flattenRoot, mergeSchemas, REFUSED_AT_ROOT, withNote } from './flatten-schema';
import { aliasesOf, DEPENDENT_KEYWORDS, type Renames, renameKeys } from './parameter-aliases';
import { propertiesOf, requiredOf } from './parameters';
import { portablePattern } from './portable-pattern';
import type { ProviderRules } from './providers';
import { mapSubschemas, schemaOfRef } from './subschemas';

/** A keyword that the provider is not shown. `path` is its property, and is empty at the root. */
export interface SchemaLoss {
  path: string;
  keyword: string;
}

export interface ProviderSchema {
  schema: JsonObject;
  /** From the skill's own names to those in `schema`. */
  renamed: Renames;
  lost: SchemaLoss[];
}

/** References are inlined until they have added this much. Nested references can double it at each level. */
const MAX_INLINED_CHARS = 100_000;
/** A reference that still leads to the same schema after a rewrite. */
const STABLE_REF = /^#(\/\$defs\/[^/]+)?$/;
/** If a schema under one of these allows more, the whole allows less. */
const INVERTING = ['not', 'if', 'oneOf'];

/** `true` and `false` are schemas too, but version 1 of the MCP SDK refuses them as properties. */
const withObjectSchemas = (properties: JsonObject): JsonObject =>
  mapValues(properties, (schema) => (schema === true ? {} : schema === false ? { not: {} } : schema));

class Conversion {
  readonly lost: SchemaLoss[] = [];
  /** The targets of references that have moved to `$defs`. */
  private readonly moved = new Map<string, [name: string, schema: unknown]>();
  private inlinedChars = 0;

  /** `first` is the result of a first pass that changed something. Only then are references touched. */
  constructor(
    private readonly root: JsonObject,
    private readonly rules: ProviderRules,
    private readonly renamed: Renames,
    private readonly first?: Conversion,
  ) {}

  run(): JsonObject {
    const { root, rules } = this;
    const refused = REFUSED_AT_ROOT.filter((keyword) => keyword in root);
    for (const keyword of refused) this.lost.push({ path: '', keyword });
    const isFlattened = refused.length > 0 || (rules.needsInlineRefs && '$ref' in root);
    const schema = this.convert(isFlattened ? flattenRoot(root, this.shownName) : root, '', [root]);
    if (this.moved.size) schema.$defs = { ...Object(schema.$defs), ...Object.fromEntries(this.moved.values()) };
    return { ...schema, type: 'object', properties: propertiesOf(schema) };
  }

  private readonly shownName = (name: string): string => this.renamed.get(name) ?? name;

  /** `inlined` holds the targets of the references that led here. */
  private convert(given: JsonObject, path: string, inlined: unknown[]): JsonObject {
    if (this.rules.needsInlineRefs && typeof given.$ref === 'string') return this.inline(given, path, inlined);
    const own = { ...given };
    if (this.rules.needsInlineRefs) for (const keyword of ['$defs', 'definitions']) delete own[keyword];
    const loosened = new Set<string>();
    const schema = mapSubschemas(own, (child, keyword, name) => {
      const before = this.lost.length;
      const isNamed = keyword === 'properties' || keyword === '$defs';
      const converted = this.convert(child, isNamed ? [path, name].filter(Boolean).join('.') : path, inlined);
      const mayReferToLoss =
        INVERTING.includes(keyword) && this.first?.lost.length && JSON.stringify(converted).includes('"$ref":');
      if (this.lost.length > before || mayReferToLoss) loosened.add(keyword);
      return converted;
    });
    const drop = (keyword: string, ...dependent: string[]): void => {
      if (!(keyword in schema)) return;
      this.lost.push({ path, keyword });
      for (const one of [keyword, ...dependent]) delete schema[one];
    };

    if (loosened.has('not')) drop('not');
    if (loosened.has('if')) drop('if', 'then', 'else', 'unevaluatedProperties');
    if (loosened.has('contains')) drop('maxContains');
    if (loosened.has('oneOf')) {
      schema.anyOf ??= schema.oneOf;
      delete schema.oneOf;
    }
    this.fitPatterns(schema, drop);
    this.fitItems(schema);
    this.fitProperties(schema);
    if (this.renamed.size) this.rename(schema, given);
    if (this.first) this.moveTarget(schema);
    return schema;
  }

  private inline({ $ref, ...siblings }: JsonObject, path: string, inlined: unknown[]): JsonObject {
    const target = schemaOfRef(String($ref), this.root);
    if (!isObject(target)) return this.convert(siblings, path, inlined);
    if (!inlined.includes(target) && this.inlinedChars < MAX_INLINED_CHARS) {
      this.inlinedChars += JSON.stringify(target).length;
      return this.convert(mergeSchemas(siblings, target), path, [...inlined, target]);
    }
    this.lost.push({ path, keyword: '$ref' });
    return this.convert(target.type ? { type: target.type, ...siblings } : siblings, path, inlined);
  }

  /** A reference such as `#/properties/$top` would lead nowhere after a rewrite, so its target is copied to `$defs`. */
  private moveTarget(schema: JsonObject): void {
    const { $ref } = schema;
    delete schema.$anchor;
    if (typeof $ref !== 'string' || STABLE_REF.test($ref)) return;
    const [name] = getOrCreate(this.moved, $ref, () => {
      let free = `ref${this.moved.size + 1}`;
      while (free in Object(this.root.$defs)) free += '_';
      const entry: [string, unknown] = [free, {}];
      // The target may hold this reference again.
      this.moved.set($ref, entry);
      const target = schemaOfRef($ref, this.root);
      if (isObject(target)) entry[1] = this.convert(target, $ref, []);
      return entry;
    });
    schema.$ref = `#/$defs/${name}`;
  }

  private fitPatterns(schema: JsonObject, drop: (...keywords: [string, ...string[]]) => void): void {
    const { needsPortablePatterns } = this.rules;
    const { pattern } = schema;
    if (needsPortablePatterns && typeof pattern === 'string') {
      schema.pattern = portablePattern(pattern);
      if (schema.pattern === null) {
        drop('pattern');
        schema.description = withNote(schema.description, `Must match the regular expression ${pattern}`);
      }
    }
    // A rule about names was not written for their aliases.
    const hasAliases = this.renamed.size > 0;
    const isRefused = (key: string): boolean => needsPortablePatterns && portablePattern(key) !== key;
    if (hasAliases) drop('propertyNames');
    if (hasAliases || Object.keys(Object(schema.patternProperties)).some(isRefused))
      drop('patternProperties', 'additionalProperties', 'unevaluatedProperties');
  }

  private fitItems(schema: JsonObject): void {
    if (!this.rules.needsItems || isObject(schema.items) || ![schema.type].flat().includes('array')) return;
    if (schema.items === false) schema.maxItems ??= Object(schema.prefixItems).length ?? 0;
    schema.items = {};
  }

  private fitProperties(schema: JsonObject): void {
    const undeclared = this.rules.needsRequiredDeclared
      ? requiredOf(schema).filter((name) => !Object.hasOwn(propertiesOf(schema), String(name)))
      : [];
    if (!schema.properties && !undeclared.length) return;
    schema.properties = {
      ...withObjectSchemas(propertiesOf(schema)),
      ...Object.fromEntries(undeclared.map((name) => [name, {}])),
    };
  }

  /** `own` is the same schema with the skill's own names. */
  private rename(schema: JsonObject, own: JsonObject): void {
    const names = (list: unknown): unknown => (Array.isArray(list) ? list.map(this.shownName) : list);
    for (const keyword of ['properties', ...DEPENDENT_KEYWORDS]) {
      if (!isObject(schema[keyword])) continue;
      const entries = Object.entries(schema[keyword]).map(([name, child]) => {
        if (keyword !== 'properties' || !this.renamed.has(name)) return [this.shownName(name), names(child)];
        // An alias such as `field_3f2a9c` tells the model nothing.
        const text = String(Object(child).description ?? '');
        const description = text.includes(name) ? text : [name, text].filter(Boolean).join(': ');
        return [this.shownName(name), { ...Object(child), description }];
      });
      schema[keyword] = Object.fromEntries(entries);
    }
    if (schema.required) schema.required = names(schema.required);
    for (const keyword of ['default', 'const', 'enum', 'examples'].filter((one) => one in schema)) {
      schema[keyword] = structuredClone(schema[keyword]);
      const values = keyword === 'enum' || keyword === 'examples' ? [schema[keyword]].flat() : [schema[keyword]];
      for (const value of values) renameKeys(value, own, this.root, this.renamed);
    }
  }
}

/** A schema that the provider already accepts comes back as the same object. */
export function providerSchema(own: JsonObject, rules: ProviderRules): ProviderSchema {
  const { propertyName } = rules;
  const renamed = new Map(propertyName ? [...aliasesOf(own)].filter(([name]) => !propertyName.test(name)) : []);
  const first = new Conversion(own, rules, renamed);
  if (isDeepStrictEqual(first.run(), own)) return { schema: own, renamed, lost: [] };
  const second = new Conversion(own, rules, renamed, first);
  return { schema: second.run(), renamed, lost: second.lost };
}

/** A schema of results, for MCP. Results keep their names, and no provider reads this schema. */
export function outputSchemaOf(returns: JsonObject): JsonObject {
  return returns.properties ? { ...returns, properties: withObjectSchemas(propertiesOf(returns)) } : returns;
}
