import path from 'node:path';
import type { ReadBlobs, SkillContent } from '@/lib/core/definition';
import { fileContent } from '@/lib/core/file-content';
import type { JsonObject } from '@/lib/core/json';
import { fileParameterOf } from '@/lib/core/parameters';
import { failed } from './errors';
import type { Outcome } from './types';

/** Answers a call of a skill that has no handler: its instructions, or one of the files beside them. */
export async function readInstructions(
  { definition, files }: SkillContent,
  input: JsonObject,
  readBlobs: ReadBlobs,
): Promise<Outcome> {
  const beside = new Map(
    Object.entries(files).map(([name, { hash }]) => [path.posix.relative(definition.folder, name), hash]),
  );
  const names = [...beside.keys()].filter((name) => name.toLowerCase() !== 'skill.md');
  const parameter = fileParameterOf(definition);
  const asked = input[parameter];
  if (typeof asked !== 'string') return { ok: true, data: { instructions: definition.instructions, files: names } };

  const file = path.posix.normalize(asked.replaceAll('\\', '/'));
  const hash = beside.get(file);
  const bytes = hash && (await readBlobs([hash])).get(hash);
  if (bytes) return { ok: true, data: { file, ...fileContent(bytes) } };
  const message = `${parameter} names no file of this skill.`;
  const hint = names.length ? `Its files are: ${names.join(', ')}.` : `It has no other files; leave ${parameter} out.`;
  return failed('INVALID_PARAMS', message, { hint, faults: [{ path: parameter, message }] });
}
