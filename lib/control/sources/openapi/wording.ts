// Keeps the descriptions that people wrote, even where the document has changed the same field.

import type { MergeResult } from '@/lib/control/changes/proposals';
import type { Definition, SkillContent } from '@/lib/domain/skill/definition';
import { contentOf, type Part, sha256 } from '@/lib/domain/skill/digest';
import { allSchemas, mapSubschemas } from '@/lib/domain/skill/subschemas';
import type { JsonObject } from '@/lib/util/json';

const TEXT_FIELDS = ['summary', 'description'] as const;

const hashOf = (value: unknown): string => sha256(JSON.stringify(value)).slice(0, 10);

/** A schema without its descriptions. The order of its keys is left out too, since the editor may change it. */
function structureOf({ description, ...schema }: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(mapSubschemas(schema, structureOf)).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The hashes of the texts that a document gives a skill, and of its parameters apart from those texts. */
export function wordingOf({ summary, description, parameters }: Definition): string[] {
  const texts = [summary, description, ...allSchemas(parameters).map((schema) => schema.description)];
  return [...new Set([...texts.filter(Boolean), structureOf(parameters)].map(hashOf))];
}

/** `wording` is all that the document has ever had for this skill. */
export function keepWording(merged: MergeResult, base: SkillContent, wording: string[]): MergeResult {
  const fromDocument = new Set(wording);
  const isOwn = (value: unknown): boolean => Boolean(value) && !fromDocument.has(hashOf(value));
  function withOwnTexts(schema: JsonObject, earlier: JsonObject): JsonObject {
    const inner = mapSubschemas(schema, (child, keyword, name) => {
      const holder = Object(earlier[keyword]);
      const list = schema[keyword];
      const key = name ?? (Array.isArray(list) ? list.indexOf(child) : undefined);
      return withOwnTexts(child, Object(key === undefined ? holder : holder[key]));
    });
    return isOwn(earlier.description) ? { ...inner, description: earlier.description } : inner;
  }

  const [ours, theirs] = [base.definition, merged.content.definition];
  const kept = TEXT_FIELDS.filter((field) => isOwn(ours[field]) && ours[field] !== theirs[field]);
  const definition = { ...theirs, parameters: withOwnTexts(theirs.parameters, ours.parameters) };
  for (const field of kept) Object.assign(definition, { [field]: ours[field] });
  // If a person changed more than the parameters' texts, the reviewer must still see the conflict.
  const settled: Part[] = isOwn(structureOf(ours.parameters)) ? kept : [...kept, 'parameters'];
  return {
    content: contentOf(definition, merged.content.files),
    conflicts: merged.conflicts.filter((part) => !settled.includes(part)),
    kept: [...merged.kept, ...kept],
  };
}
