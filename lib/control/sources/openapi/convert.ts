// Turns a document into skills. It needs no database, and runs in a process of its own.

import { composeSkill } from '@/lib/control/changes/reviews';
import { readChanges } from '@/lib/control/sources/folder';
import { type Definition, definitionSchema, type SkillContent } from '@/lib/domain/skill/definition';
import { digestOf } from '@/lib/domain/skill/digest';
import { kindProblem } from '@/lib/domain/skill/logic-checks';
import { MessageError, Refusal } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { reasonOf } from '@/lib/util/reasons';
import { storable } from '@/lib/util/storable';
import { objectOf, textOf } from './document';
import { apiNameOf, createNamer, type ImportedSkill, matchImported, routeOf } from './identity';
import { type Described, describedOf, findLookAlikes } from './look-alikes';
import { type DocumentOperation, listOperations, skillNameOf } from './operations';
import {
  type ImportedOperation,
  OPENAPI_LIMITS,
  type OpenApiOptions,
  type OpenApiResult,
  type OperationSummary,
} from './schema';
import { SchemaReader } from './schema-reader';
import { skillFieldsOf, summaryOf, tagsOf } from './skill-fields';
import { wordingOf } from './wording';

/** What the install holds, as far as the importer may know it. */
export interface KnownSkills {
  imported: ImportedSkill[];
  /** The names and tool names of all skills. */
  takenNames: string[];
  offered: Described[];
}

export interface ConvertedOperation {
  summary: Omit<OperationSummary, 'change' | 'breaking' | 'imported'>;
  /** Absent if the operation is unusable, and in a preview if it has no earlier skill to be compared with. */
  skill?: SkillContent & { markdown: string; operation: ImportedOperation };
}

export type ConvertedDocument = Omit<OpenApiResult, 'operations'> & { operations: ConvertedOperation[] };

function chosenOf(all: DocumentOperation[], only: string[] | undefined): DocumentOperation[] {
  const [ids, wanted] = [new Set(all.map(({ id }) => id)), new Set(only)];
  const unknown = [...wanted].filter((id) => !ids.has(id));
  if (unknown.length)
    throw new Refusal('invalid_request', msg('openapi.unknown_operations', { ids: unknown.slice(0, 10) }));
  const chosen = only ? all.filter(({ id }) => wanted.has(id)) : all;
  if (chosen.length <= OPENAPI_LIMITS.operations) return chosen;
  const counts = { count: chosen.length, limit: OPENAPI_LIMITS.operations };
  throw new Refusal('too_large', msg('openapi.too_many_operations', counts));
}

/** Enough of a skill for a preview. Compiling its schema and writing its file would take most of the time. */
const sketchOf = ({ parameters, ...fields }: JsonObject): Definition =>
  definitionSchema.parse({ ...readChanges(fields), kind: 'http', parameters });

function warnOfLookAlikes(operations: ConvertedOperation[], skills: Definition[], offered: Described[]): void {
  const twins = findLookAlikes(skills.map(describedOf), offered);
  for (const { summary } of operations) {
    const detail = twins.get(summary.skill);
    if (detail) summary.warnings.push({ kind: 'look_alike', detail });
  }
}

export function convertDocument(
  root: JsonObject,
  options: OpenApiOptions,
  install: KnownSkills,
  preview = false,
): ConvertedDocument {
  const all = listOperations(root, options.url);
  const chosen = chosenOf(all, options.only);
  const title = storable(textOf(objectOf(root.info).title).replace(/\s+/g, ' ').slice(0, 100).trim()) || 'API';
  const api = apiNameOf(title, all, install.imported, options);
  const imported = install.imported.filter((one) => one.api === api);
  const earlierOf = matchImported(all, imported);
  // All operations are named, so that a name does not depend on which were chosen.
  const nameNew = createNamer(api, install.takenNames);
  const names = new Map(all.map((one) => [one, earlierOf.get(one)?.skill ?? nameNew(one.id)]));
  const optionsOf = (earlier = imported[0]) => ({
    base_url: options.base_url === undefined ? (earlier?.base_url ?? null) : options.base_url,
    secrets: { ...earlier?.secrets, ...options.secrets },
  });
  const reader = new SchemaReader(root);
  const definitions: Definition[] = [];
  let needs_base_url = false;

  function convert(operation: DocumentOperation): ConvertedOperation {
    const { id, method, path, server, fault } = operation;
    const name = names.get(operation) as string;
    const known = { id, method, path, tags: tagsOf(operation), summary: summaryOf(operation), skill: name };
    const { base_url, secrets: choices } = optionsOf(earlierOf.get(operation));
    const baseUrl = base_url ?? server;
    try {
      if (fault) throw new MessageError(fault);
      needs_base_url ||= !baseUrl;
      if (!baseUrl) throw new MessageError(msg('openapi.no_server'));
      const { fields, secrets, warnings } = skillFieldsOf(operation, { root, reader, api, baseUrl, secrets: choices });
      // Only a schema that had to be shortened may still be too large for a skill.
      const isSketch = preview && !earlierOf.has(operation) && !warnings.some(({ kind }) => kind === 'shortened');
      const composed = isSketch ? null : composeSkill({ name, ...fields });
      const definition = composed?.definition ?? sketchOf({ name, ...fields });
      const problem = kindProblem(definition);
      if (problem) throw new MessageError(problem.message);
      definitions.push(definition);
      if (!earlierOf.has(operation) && name !== skillNameOf(id))
        warnings.push({ kind: 'renamed', detail: skillNameOf(id) });
      const summary = { ...known, reason: null, host: new URL(baseUrl).origin, secrets, warnings };
      if (!composed) return { summary };

      const { blobs, ...content } = composed;
      const used = { [String(digestOf(content).remote)]: { base_url, secrets: choices } };
      const stored = { api, id, route: routeOf(operation), server, options: used, wording: wordingOf(definition) };
      return { summary, skill: { ...content, markdown: String([...blobs.values()][0]), operation: storable(stored) } };
    } catch (error) {
      return { summary: { ...known, reason: reasonOf(error), host: null, secrets: [], warnings: [] } };
    }
  }

  const operations = chosen.map(convert);
  warnOfLookAlikes(operations, definitions, install.offered);
  const present = new Set(earlierOf.values());
  const gone = imported.filter((one) => !present.has(one)).map(({ skill }) => skill);
  return { api_name: api, base_url: optionsOf().base_url, needs_base_url, gone, operations };
}
